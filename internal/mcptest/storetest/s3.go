package storetest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/mcpenv/mcpenv/internal/mcptest"
)

// The only keys that the S3 server accepts, and a region for clients that need one.
const (
	S3AccessKey = "storetest"
	S3SecretKey = "storetest-s3-secret" //nolint:gosec // it opens only a test's own server
	S3Region    = "us-east-1"
)

// S3 starts SeaweedFS.
func S3(t testing.TB) *Store {
	t.Helper()
	mcptest.Need(t, "weed")
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, S3AccessKey, S3SecretKey)
	config := filepath.Join(mcptest.Write(t, t.TempDir(), mcptest.Files{"s3.json": identities}), "s3.json")
	url := server{
		ports: 8,
		// In its first 15 seconds the master pauses before it adds a second volume.
		env: []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"},
		command: func(dir string, ports []string) []string {
			argv := []string{
				"weed", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
				"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
				"-s3", "-s3.config=" + config, "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
			}
			for i, part := range []string{"s3", "master", "volume", "filer"} {
				// Their place cannot be chosen, and a killed server leaves them.
				t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + ports[2*i+1] + ".sock") })
				argv = append(argv, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
			}
			return argv
		},
		prepare: func(ctx context.Context, url string) error {
			// The bucket may be left from the last try. Only a write shows that a volume is ready.
			_, _ = s3Client(url).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(Bucket)})
			return putS3(ctx, url, ".ready", []byte("ready"))
		},
	}.start(t)
	return &Store{
		URL: url,
		Env: []string{
			"AWS_ENDPOINT_URL=" + url, "AWS_REGION=" + S3Region, "AWS_EC2_METADATA_DISABLED=true",
			"AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey,
		},
		put: func(ctx context.Context, key string, content []byte) error { return putS3(ctx, url, key, content) },
	}
}

func s3Client(url string) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &url, Region: S3Region, UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(S3AccessKey, S3SecretKey, ""),
	})
}

func putS3(ctx context.Context, url, key string, content []byte) error {
	_, err := s3Client(url).PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(Bucket), Key: &key, Body: bytes.NewReader(content)})
	return err
}

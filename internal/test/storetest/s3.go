package storetest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// The only keys that the S3 server accepts, and a region for clients that need one.
const (
	S3AccessKey = "storetest"
	S3SecretKey = "storetest-s3-secret" //nolint:gosec // it opens only a test's own server
	S3Region    = "us-east-1"
)

// S3 starts SeaweedFS. In its first 15 seconds it makes all but one write through
// the S3 API wait. Put avoids that, by writing to the filer behind that API.
func S3(t testing.TB) *Store {
	t.Helper()
	mcptest.Need(t, "weed")
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, S3AccessKey, S3SecretKey)
	config := filepath.Join(mcptest.Write(t, t.TempDir(), mcptest.Files{"s3.json": identities}), "s3.json")
	var filer string
	address := server{
		ports: 8,
		env:   []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"},
		command: func(dir string, ports []string) []string {
			filer = "127.0.0.1:" + ports[6]
			argv := []string{
				"weed", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
				"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-filer.saveToFilerLimit=1048576",
				"-s3", "-s3.config=" + config, "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
			}
			for i, part := range []string{"s3", "master", "volume", "filer"} {
				// Their place cannot be chosen, and a killed server leaves them.
				t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + ports[2*i+1] + ".sock") })
				argv = append(argv, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
			}
			return argv
		},
		prepare: func(ctx context.Context, address string) error {
			client := s3.New(s3.Options{
				BaseEndpoint: &address, Region: S3Region, UsePathStyle: true, Retryer: aws.NopRetryer{},
				Credentials: credentials.NewStaticCredentialsProvider(S3AccessKey, S3SecretKey, ""),
			})
			// An earlier try may have made the bucket, and not heard of it.
			_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(Bucket)})
			_, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: aws.String(Bucket)})
			return err
		},
	}.start(t)
	return &Store{
		URL: address,
		Env: []string{
			"AWS_ENDPOINT_URL=" + address, "AWS_REGION=" + S3Region, "AWS_EC2_METADATA_DISABLED=true",
			"AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey,
		},
		put: func(ctx context.Context, key string, content []byte) error {
			object := url.URL{Scheme: "http", Host: filer, Path: "/buckets/" + Bucket + "/" + key}
			return send(ctx, http.MethodPut, object.String(), nil, content)
		},
	}
}

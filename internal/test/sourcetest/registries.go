package sourcetest

import (
	"encoding/json"
	"net/http"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// PackageType is the artifact type of OpenTofu's module packages.
const PackageType = "application/vnd.opentofu.modulepkg"

// Module lists namespace/name/system in the registry, with a location for each version.
// The registry answers in JSON, as OpenTofu's does, or else in a header, as Terraform's does.
func (s *Server) Module(name string, inJSON bool, locations map[string]string) {
	s.t.Helper()
	var versions []map[string]string
	for version, location := range locations {
		versions = append(versions, map[string]string{"version": version})
		s.Mux.HandleFunc("/api/modules/"+name+"/"+version+"/download", func(w http.ResponseWriter, _ *http.Request) {
			if inJSON {
				_ = json.NewEncoder(w).Encode(map[string]string{"location": location})
				return
			}
			w.Header().Set("X-Terraform-Get", location)
			w.WriteHeader(http.StatusNoContent)
		})
	}
	list, err := json.Marshal(map[string]any{"modules": []any{map[string]any{"versions": versions}}})
	if err != nil {
		s.t.Fatal(err)
	}
	s.Serve("/api/modules/"+name+"/versions", list)
}

// Package pushes a zip of the files to the OCI registry, and returns the manifest's digest.
func (s *Server) Package(name, tag, artifactType string, files mcptest.Files) string {
	s.t.Helper()
	check := func(err error) {
		if err != nil {
			s.t.Fatalf("push %s: %v", name, err)
		}
	}
	ctx := s.t.Context()
	repository, err := remote.NewRepository(s.Host + "/" + name)
	check(err)
	repository.Client = s.client
	layer, err := oras.PushBytes(ctx, repository, "archive/zip", Zip(s.t, files))
	check(err)
	manifest, err := oras.PackManifest(ctx, repository, oras.PackManifestVersion1_1, artifactType, oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}})
	check(err)
	check(repository.Tag(ctx, manifest, tag))
	return manifest.Digest.String()
}

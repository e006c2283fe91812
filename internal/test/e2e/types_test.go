//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestSchemasComeFromOneJobAndTerraDartFromTheRepository(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	mcptest.Write(t, filepath.Join(s.tree, "dart"), mcptest.TerraDart(t))
	s.push()
	c := s.serve("catalog: {terradart: ../../dart}")
	mcptest.Says(t, c.Call("migrate_module", mcptest.Args{"source": `resource "acme_robot" "a" { name = "a" }`}).Text, `"migrated":true`)

	inHCL := mcptest.Args{"name": "random_password", "dialect": "hcl"}
	for range 2 {
		mcptest.Says(t, c.Call("get_resource_schema", inHCL).Text, "length = 0 # number, required", "hashicorp/random 3.9.0")
	}
	if jobs := s.kubectl(admin, "get", "jobs", "--output=name"); strings.Count(jobs, "job.batch/") != 1 || !strings.Contains(jobs, "staging-schema-") {
		t.Errorf("want one Job for both calls: %s", jobs)
	}

	s.declare("staging", "{catalog: {terradart: /usr}, capabilities: []}")
	s.awaitCondition("staging", v1alpha1.ReasonServing)
	mcptest.EventuallySays(t, func() string { return c.Call("list_barrels", nil).Text }, "outside")
	c.Refused("get_resource_schema", inHCL, `"exec" capability`)
}

package required

import (
	"cmp"
	"path"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/run"
)

func (m *module) readLock(block *hcl.Block) {
	p := run.Provider{Source: normalize(block.Labels[0]), Version: text(attribute(block.Body, "version"))}
	if !sourceAddress.MatchString(p.Source) || !exactVersion.MatchString(p.Version) {
		return
	}
	file := hclwrite.NewEmptyFile()
	lock := file.Body().AppendNewBlock("provider", block.Labels).Body()
	lock.SetAttributeValue("version", cty.StringVal(p.Version))
	if listed := attribute(block.Body, "hashes"); listed != nil {
		var hashes []cty.Value
		elements, _ := hcl.ExprList(listed)
		for _, element := range elements {
			hashes = append(hashes, cty.StringVal(text(element)))
		}
		lock.SetAttributeValue("hashes", cty.TupleVal(hashes))
	}
	p.Lock = string(file.Bytes())
	m.locked[p.Source] = p
}

// LockedVersion returns the version that a lock file's content has for the provider, or "".
func LockedVersion(lockFile []byte, source string) string {
	m := newModule()
	_ = m.read(LockFile, lockFile) // a broken one locks nothing
	return m.locked[source].Version
}

// Module returns the files of a module that requires just the provider.
func Module(p run.Provider) map[string][]byte {
	entry := map[string]cty.Value{"source": cty.StringVal(p.Source)}
	if version := cmp.Or(p.Version, p.Constraint); version != "" {
		entry["version"] = cty.StringVal(version)
	}
	file := hclwrite.NewEmptyFile()
	file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("required_providers", nil).Body().
		SetAttributeValue(path.Base(p.Source), cty.ObjectVal(entry))
	return map[string][]byte{"main.tf": file.Bytes(), LockFile: []byte(p.Lock)}
}

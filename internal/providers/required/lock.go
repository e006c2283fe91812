package required

import (
	"cmp"
	"path"
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// LockFile is the name of a dependency lock file.
const LockFile = ".terraform.lock.hcl"

// exactVersion has no room for a step out of a directory, so a version can be part of a path.
var exactVersion = regexp.MustCompile(`^\d[\w.+-]*$`)

// lockedIn returns the providers of a lock file, by source.
func lockedIn(file *hcl.File) map[string]run.Provider {
	locked := map[string]run.Provider{}
	for _, lock := range module.Locks(file) {
		source := normalize(lock.Source)
		if sourceAddress.MatchString(source) && exactVersion.MatchString(lock.Version) {
			locked[source] = run.Provider{Source: source, Version: lock.Version, Lock: formatLock(lock)}
		}
	}
	return locked
}

// formatLock returns a lock file that has only this entry.
func formatLock(lock module.Lock) string {
	file := hclwrite.NewEmptyFile()
	entry := file.Body().AppendNewBlock("provider", []string{lock.Source}).Body()
	entry.SetAttributeValue("version", cty.StringVal(lock.Version))
	if lock.Hashes != nil {
		var hashes []cty.Value
		for _, hash := range lock.Hashes {
			hashes = append(hashes, cty.StringVal(hash))
		}
		entry.SetAttributeValue("hashes", cty.TupleVal(hashes))
	}
	return string(file.Bytes())
}

// LockedVersion returns the version that a lock file's content has for the provider, or "".
func LockedVersion(lockFile []byte, source string) string {
	file, diags := terragrunt.Parse(LockFile, lockFile)
	if diags != nil {
		return ""
	}
	return lockedIn(file)[source].Version
}

// Module returns the files of a module that requires just the provider.
func Module(p run.Provider) map[string][]byte {
	entry := map[string]cty.Value{"source": cty.StringVal(p.Source)}
	if version := cmp.Or(p.Version, p.Constraint); version != "" {
		entry["version"] = cty.StringVal(version)
	}
	file := hclwrite.NewEmptyFile()
	settings := file.Body().AppendNewBlock("terraform", nil).Body()
	entries := settings.AppendNewBlock("required_providers", nil).Body()
	entries.SetAttributeValue(path.Base(p.Source), cty.ObjectVal(entry))
	return map[string][]byte{"main.tf": file.Bytes(), LockFile: []byte(p.Lock)}
}

package module

import "github.com/hashicorp/hcl/v2"

// Lock is a provider's entry in a dependency lock file. Text that is not literal is "".
type Lock struct {
	Source, Version string
	// Hashes is nil only if the entry has no such argument.
	Hashes []string
}

// Locks returns the entries of a parsed lock file.
func Locks(file *hcl.File) []Lock {
	var locks []Lock
	blocks, _ := topBlocks(file, "provider")
	for _, block := range blocks {
		lock := Lock{Source: block.Labels[0], Version: literalText(argument(block, "version"))}
		if list := argument(block, "hashes"); list != nil {
			hashes, _ := hcl.ExprList(list)
			lock.Hashes = make([]string, len(hashes))
			for i, hash := range hashes {
				lock.Hashes[i] = literalText(hash)
			}
		}
		locks = append(locks, lock)
	}
	return locks
}

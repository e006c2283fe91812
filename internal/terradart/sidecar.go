package terradart

import (
	"slices"

	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// staying lists the blocks that are not in the Stack, each with the reason.
func (m *migrator) staying() (blocks []tfmodule.Noted) {
	for _, u := range m.units {
		if u.kept != "" {
			blocks = append(blocks, tfmodule.Noted{Block: u.Block, Note: u.kept})
		} else if u.moves() && !m.core.has("addMoved") {
			for _, in := range u.instances {
				moved := m.module.Move(in.oldAddress(), in.address)
				blocks = append(blocks, tfmodule.Noted{Block: moved, Note: m.core.lacks("addMoved").Error()})
			}
		}
	}
	return blocks
}

func (m *migrator) sidecar(staying []tfmodule.Noted) (files, placements map[string]string) {
	files, placements = map[string]string{}, map[string]string{}
	if m.allowTODO {
		return files, placements
	}
	contents, providers := map[string][]tfmodule.Noted{}, m.providers()
	for _, noted := range staying {
		name := m.sidecarFile(noted.Block, providers)
		if m.module.JSON {
			name += ".json"
		}
		noted.Note = oneLine(noted.Block.Address) + ": " + noted.Note
		contents[name] = append(contents[name], noted)
		placements[noted.Block.Address] = name
	}
	for name, blocks := range contents {
		files[name] = m.module.Write(blocks)
	}
	return files, placements
}

func (m *migrator) sidecarFile(b *tfmodule.Block, providers []*pkg) string {
	// Only an override file may repeat what the Stack's own file says.
	const override = "terradart_override.tf"
	isDefaultProvider := b.Kind == tfmodule.Provider && b.Address == b.Kind+"."+b.Name()
	switch {
	case b.Kind == tfmodule.RequiredProvider && len(providers) > 0:
		return override
	case isDefaultProvider && slices.Contains(providers, m.packageOf(b.Name())):
		return override
	case b.Kind == tfmodule.Backend:
		return "backend.tf"
	case b.Kind == tfmodule.Variable || b.Kind == tfmodule.Local || b.Kind == tfmodule.Output:
		return b.Kind + "s.tf"
	}
	return "terradart_leftover.tf"
}

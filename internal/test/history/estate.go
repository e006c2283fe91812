package history

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Passphrase opens every encrypted state.
const Passphrase = "a passphrase that is long enough"

// backend is the way in which an estate says where its states are.
type backend int

const (
	inCache backend = iota
	generatedByRemoteState
	partial
	generatedByBlock
	fromInitArguments
	// overridden has an override file that moves the states away from where remote_state says.
	overridden
)

// workspace is the way in which the units come to use the workspace "blue".
type workspace int

const (
	noWorkspace workspace = iota
	hookEverywhere
	hookWithoutOutput
	scriptWithoutOutput
	hookOnlyToChange
	variableEverywhere
)

// reliesOnCache reports whether Terragrunt finds a dependency's workspace only in the directory where it last ran.
func (w workspace) reliesOnCache() bool {
	return w == hookWithoutOutput || w == scriptWithoutOutput || w == hookOnlyToChange
}

// encryption is where the key of the states comes from.
type encryption int

const (
	noKey encryption = iota
	keyInRemoteState
	keyInVarFile
	keyInVariable
	keyInModule
)

type estate struct {
	program, dir   string
	backend        backend
	workspace      workspace
	workspaceLater bool
	encryption     encryption
	stack          bool
	// newOutput gives every unit a further output, which its dependents read.
	newOutput bool
	units     []*unit
}

func (e *estate) inexact() bool {
	return e.workspace == hookOnlyToChange || slices.ContainsFunc(e.units, func(u *unit) bool { return u.channel[1] == applyHookFile })
}

func (e *estate) dirOf(u *unit) string {
	if e.stack {
		return path.Join(e.dir, ".terragrunt-stack", u.name)
	}
	return path.Join(e.dir, u.name)
}

func (e *estate) tree() Tree {
	t := Tree{Files: map[string]string{"root.hcl": e.root()}, Links: map[string]string{}}
	t.Files["scripts/enter.sh"] = "\"$TG_CTX_TF_PATH\" workspace select -or-create blue >&2\n"
	t.Files["key.tfvars"] = fmt.Sprintf("passphrase = %q\n", Passphrase)
	for _, u := range e.units {
		dir := e.dirOf(u)
		if e.stack {
			dir = "units/" + u.name
			t.Files[e.dir+"/terragrunt.stack.hcl"] += fmt.Sprintf("unit %q {\n  source = \"../%s\"\n  path   = %[1]q\n}\n", u.name, dir)
		}
		e.writeUnit(t, u, dir)
	}
	return t
}

const (
	stateDir      = "${get_repo_root()}/.state/${path_relative_to_include()}"
	stateSettings = `path = "` + stateDir + `/default/terraform.tfstate"
workspace_dir = "` + stateDir + `"
`
	everyCommand = `["init", "plan", "apply", "destroy", "output"]`
)

// root is the file that every unit includes.
func (e *estate) root() string {
	return e.stateBlocks() + e.encryptionBlock() + "terraform {\n" + e.workspaceBlock() + e.argumentBlocks() + "}\n"
}

func (e *estate) stateBlocks() string {
	settings := fmt.Sprintf("backend = \"local\"\nconfig = {\n%s}\n", stateSettings)
	if !e.workspace.reliesOnCache() {
		settings += fmt.Sprintf("disable_dependency_optimization = get_env(%q, \"\") != \"\"\n", OracleVariable)
	}
	if e.encryption == keyInRemoteState {
		settings += fmt.Sprintf("encryption = { key_provider = \"pbkdf2\", passphrase = %q, iterations = 200000, hash_function = \"sha256\" }\n", Passphrase)
	}
	generating := "remote_state {\n" + settings + "generate = { path = \"backend.tf\", if_exists = \"overwrite\" }\n}\n"
	block := "terraform {\nbackend \"local\" {\n" + stateSettings + "}\n}"
	switch e.backend {
	case generatedByRemoteState:
		return generating
	case partial:
		return "remote_state {\n" + settings + "}\n"
	case generatedByBlock:
		return generate("state", "state.tf", block)
	case overridden:
		return generating + generate("elsewhere", "state_override.tf", strings.ReplaceAll(block, "/.state/", "/.state/elsewhere/"))
	default:
		return ""
	}
}

func generate(name, file, contents string) string {
	return fmt.Sprintf("generate %q {\npath = \"%s\"\nif_exists = \"overwrite\"\ncontents = <<EOT\n%s\nEOT\n}\n", name, file, contents)
}

func encryptionSettings(passphrase string) string {
	return `key_provider "pbkdf2" "key" {
passphrase = ` + passphrase + `
iterations = 200000
hash_function = "sha256"
}
method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
state { method = method.aes_gcm.method }
`
}

func encrypted(passphrase string) string {
	return "terraform {\nencryption {\n" + encryptionSettings(passphrase) + "}\n}\n"
}

func (e *estate) encryptionBlock() string {
	if e.encryption != keyInVarFile {
		return ""
	}
	return generate("encryption", "encryption.tf", "variable \"passphrase\" { sensitive = true }\n"+encrypted("var.passphrase"))
}

func (e *estate) workspaceBlock() string {
	const selecting = `["sh", "-c", "$TG_CTX_TF_PATH workspace select -or-create blue >&2"]`
	hook := func(commands, execute string) string {
		return fmt.Sprintf("before_hook \"workspace\" {\ncommands = [%s]\nexecute = %s\n}\n", commands, execute)
	}
	switch {
	case e.workspaceLater:
	case e.workspace == hookEverywhere:
		return hook(`"plan", "apply", "destroy", "output"`, selecting)
	case e.workspace == hookWithoutOutput:
		return hook(`"plan", "apply", "destroy"`, selecting)
	case e.workspace == scriptWithoutOutput:
		return hook(`"plan", "apply", "destroy"`, `["sh", "${get_repo_root()}/scripts/enter.sh"]`)
	case e.workspace == hookOnlyToChange:
		return hook(`"apply", "destroy"`, selecting)
	case e.workspace == variableEverywhere:
		return extraArguments("workspace", everyCommand, `env_vars = { TF_WORKSPACE = "blue" }`)
	}
	return ""
}

func (e *estate) argumentBlocks() string {
	var blocks string
	if e.backend == fromInitArguments {
		blocks += extraArguments("state", `["init"]`,
			`arguments = ["-backend-config=path=`+stateDir+`/default/terraform.tfstate", "-backend-config=workspace_dir=`+stateDir+`"]`)
	}
	switch e.encryption {
	case keyInVarFile:
		blocks += extraArguments("key", everyCommand, `required_var_files = ["${get_repo_root()}/key.tfvars"]`)
		// The hook's own command must open the state too.
		if e.workspace == hookEverywhere {
			blocks += extraArguments("hook-key", everyCommand, fmt.Sprintf("env_vars = { TF_VAR_passphrase = %q }", Passphrase))
		}
	case keyInVariable:
		blocks += extraArguments("key", everyCommand, fmt.Sprintf("env_vars = { TF_ENCRYPTION = %q }", encryptionSettings(`"`+Passphrase+`"`)))
	default:
	}
	return blocks
}

func extraArguments(name, commands, setting string) string {
	return fmt.Sprintf("extra_arguments %q {\ncommands = %s\n%s\n}\n", name, commands, setting)
}

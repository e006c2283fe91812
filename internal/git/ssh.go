package git

import (
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/internal/git/credential"
)

// isolatedSSH uses nothing in ~/.ssh, which ssh finds whatever HOME says.
const isolatedSSH = "ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none" +
	" -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o GlobalKnownHostsFile=/dev/null"

// sshCommand is a shell's command for an ssh that knows only one login's key and hosts.
func sshCommand(files loginFiles) string {
	knownHosts := `UserKnownHostsFile="` + files.knownHosts + `"`
	return isolatedSSH + " -i " + shellQuote(files.identity) + " -o " + shellQuote(knownHosts)
}

// sshScriptFormat finds the host, the port and the path in git's arguments, which
// end with [-p port] user@host "git-upload-pack 'path'".
const sshScriptFormat = `port=22 command=
for word; do
	[ "$command" = -p ] && port=$word
	host=$command command=$word
done
path=${command#* \'}
path=${path%%\'}
case "$(printf %%s "${host#*@}" | tr A-Z a-z):$port/${path#/}/" in
%sesac
%s "$@"`

// sshScript stands in for ssh, whose own configuration cannot choose a key by
// repository. It runs the command otherwise if none of the cases matches.
func sshScript(cases []string, otherwise string) string {
	return fmt.Sprintf(sshScriptFormat, strings.Join(cases, ""), otherwise)
}

// sshCase is the script's case for the repositories under a login's URL.
func sshCase(login credential.Login, files loginFiles) string {
	_, prefix, _ := strings.Cut(login.Prefix(), "://")
	patterns := shellQuote(prefix+"/") + "* | " + shellQuote(prefix+".git/")
	return fmt.Sprintf("%s) exec %s \"$@\" ;;\n", patterns, sshCommand(files))
}

func shellQuote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

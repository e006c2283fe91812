package download

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// InitVariables returns what `tofu init` needs on top of the gate's environment
// to fetch nested modules with the gate's logins, and with no others unless Env is granted.
func InitVariables(gate *capability.Gate) ([]string, error) {
	dir, err := gate.TempDir()
	if err != nil {
		return nil, err
	}
	logins := gate.Logins()
	for _, login := range logins {
		if login.Problem != "" {
			gate.Degrade("init has no credentials for %s: %s", login.URL, login.Problem)
		}
	}
	forGit, err := loginVariables(gate, logins, dir)
	if err != nil {
		return nil, err
	}
	forRegistries, err := registryVariables(gate, logins, dir)
	return append(forGit, forRegistries...), err
}

// setting is an entry of git's configuration.
type setting struct{ key, value string }

// privateFiles writes files under dir, and keeps the first error.
type privateFiles struct {
	dir string
	err error
}

func (f *privateFiles) write(name, content string) (path string) {
	path = filepath.Join(f.dir, name)
	f.err = cmp.Or(f.err, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content+"\n"), 0o600)))
	return path
}

// loginVariables makes git choose among the logins by each URL that it is given.
// Keys and certificates go to files in dir; passwords stay in the variables.
func loginVariables(gate *capability.Gate, logins capability.Logins, dir string, settings ...setting) ([]string, error) {
	files := &privateFiles{dir: dir}
	env := []string{"GIT_TERMINAL_PROMPT=0"}
	if !gate.Has(capability.Env) {
		env = append(env, "GIT_CONFIG_NOSYSTEM=1")
	}
	var sshCases strings.Builder
	for i, login := range logins.LongestFirst() {
		switch {
		case login.Problem != "":
		case strings.HasPrefix(login.URL, "ssh://"):
			sshCases.WriteString(sshCase(login, files.write(fmt.Sprint("identity-", i), login.Identity), files.write(fmt.Sprint("known-hosts-", i), login.KnownHosts)))
		case strings.HasPrefix(login.URL, "http"):
			gate.ConcealFrom(login.Origin(), strings.TrimPrefix(login.Authorization(), "Basic "))
			settings = append(settings, httpSettings(login, files, fmt.Sprint("ca-", i))...)
		}
	}
	if sshCases.Len() > 0 || !gate.Has(capability.Env) {
		script := files.write("ssh", fmt.Sprintf(sshScript, &sshCases, otherSSH(gate)))
		env = append(env, "GIT_SSH_COMMAND=sh "+shellQuote(script), "GIT_SSH_VARIANT=ssh")
	}
	// The user's own entries of this kind stay.
	given, _ := gate.LookupEnv("GIT_CONFIG_COUNT")
	count, _ := strconv.Atoi(given)
	for _, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, s.value))
		count++
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count)), files.err
}

// httpSettings must come longest prefix first: git then skips those that match less closely.
func httpSettings(login capability.Login, files *privateFiles, caName string) []setting {
	values := []setting{{"extraHeader", ""}}
	if header := login.Authorization(); header != "" {
		// After a redirect, git would send the header to the new host.
		values = append(values, setting{"extraHeader", "Authorization: " + header}, setting{"followRedirects", "false"})
	}
	if login.CA != "" {
		values = append(values, setting{"sslCAInfo", files.write(caName, login.CA)})
	}
	prefixes := []string{strings.TrimSuffix(login.URL, "/")}
	if strings.Count(prefixes[0], "/") > 2 {
		prefixes = append(prefixes, prefixes[0]+".git")
	}
	var settings []setting
	for _, prefix := range prefixes {
		for _, v := range values {
			settings = append(settings, setting{"http." + prefix + "." + v.key, v.value})
		}
	}
	return settings
}

// sshScript stands in for ssh, whose own configuration cannot choose a key by
// repository. Git ends its arguments with [-p port] user@host "git-upload-pack 'path'".
const sshScript = `port=22 command=
for word; do
	[ "$command" = -p ] && port=$word
	host=$command command=$word
done
path=${command#* \'}
path=${path%%\'}
case "$(printf %%s "${host#*@}" | tr A-Z a-z):$port/${path#/}/" in
%sesac
%s "$@"`

// isolatedSSH uses nothing in ~/.ssh, which ssh finds whatever HOME says.
const isolatedSSH = "exec ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none" +
	" -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o GlobalKnownHostsFile=/dev/null"

func sshCase(login capability.Login, identity, knownHosts string) string {
	_, prefix, _ := strings.Cut(login.Prefix(), "://")
	return fmt.Sprintf("%s* | %s) %s -i %s -o %s \"$@\" ;;\n", shellQuote(prefix+"/"), shellQuote(prefix+".git/"),
		isolatedSSH, shellQuote(identity), shellQuote(`UserKnownHostsFile="`+knownHosts+`"`))
}

// otherSSH is the command for a repository that has no login.
func otherSSH(gate *capability.Gate) string {
	if command, _ := gate.LookupEnv("GIT_SSH_COMMAND"); command != "" || gate.Has(capability.Env) {
		return cmp.Or(command, "exec ssh")
	}
	return isolatedSSH + " -o IdentityFile=none -o UserKnownHostsFile=/dev/null"
}

func shellQuote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// registryVariables gives OpenTofu's own client the logins. It takes one token
// for a host, and one set of CAs for all.
func registryVariables(gate *capability.Gate, logins capability.Logins, dir string) ([]string, error) {
	files := &privateFiles{dir: dir}
	var env, authorities []string
	auths := map[string]map[string]string{}
	for _, login := range logins {
		u, err := url.Parse(strings.TrimSuffix(login.URL, "/"))
		switch {
		case err != nil || login.Problem != "":
			continue
		case u.Scheme == "https" && u.Path == "" && login.Token != "":
			env = append(env, "TF_TOKEN_"+strings.ReplaceAll(u.Host, ".", "_")+"="+login.Token)
		case u.Scheme == "oci" && login.Password != "":
			auths[u.Host+u.Path] = map[string]string{"auth": base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))}
		}
		if login.CA != "" && !slices.Contains(authorities, login.CA) {
			authorities = append(authorities, login.CA)
		}
	}
	if len(authorities) > 0 {
		system, _ := gate.LookupEnv("SSL_CERT_DIR")
		bundle := files.write("certificates/ca.crt", strings.Join(authorities, "\n"))
		env = append(env, "SSL_CERT_DIR="+filepath.Dir(bundle)+":"+cmp.Or(system, "/etc/ssl/certs"))
	}
	if len(auths) > 0 {
		content, err := json.Marshal(map[string]any{"auths": auths})
		if err != nil {
			return nil, err
		}
		files.write("containers/auth.json", string(content))
		env = append(env, "XDG_RUNTIME_DIR="+dir)
	}
	return env, files.err
}

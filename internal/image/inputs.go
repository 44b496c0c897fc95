package image

import (
	"crypto/x509"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
)

var (
	hookName     = regexp.MustCompile(`^terraform-(pre|post)-(plan|apply)$`)
	likeHook     = regexp.MustCompile(`^terraform[-_][^/]*$`)
	hostKey      = regexp.MustCompile(`(?m)^[ \t]*[^#\s]+[ \t]+(\S+[ \t]+)?(ssh|ecdsa|sk)-\S+[ \t]+AAAA`)
	programStart = regexp.MustCompile(`^(#!|\x7fELF)`)
	// A line of ssh_config is empty, a comment, or a keyword with a value.
	sshConfigLine = regexp.MustCompile(`^\s*(#.*|[A-Za-z0-9]+[\s=]+\S.*)?\s*$`)
)

// unixText gives text with no byte order mark or carriage returns, and one line end at the end.
func unixText(text string) string {
	if text = fleet.Clean(text); text == "" {
		return ""
	}
	return strings.ReplaceAll(text, "\r\n", "\n") + "\n"
}

func (b *Build) checkTexts() error {
	switch {
	case strings.Contains(b.ca+b.knownHosts+b.sshConfig, "PRIVATE KEY-----"):
		return errors.New("the CA, the known hosts or the SSH configuration holds a private key, " +
			"which every job could read: remove it")
	case b.ca != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(b.ca)):
		return errors.New("the CA is not PEM: convert it with openssl x509 -inform der")
	case b.knownHosts != "" && !hostKey.MatchString(b.knownHosts):
		return errors.New("the known hosts hold no host key: give what ssh-keyscan HOST prints")
	}
	for line := range strings.Lines(b.sshConfig) {
		if !sshConfigLine.MatchString(line) {
			return fmt.Errorf("the SSH configuration has the line %.80q: write a keyword and a value", line)
		}
	}
	return nil
}

// readFolder adds what lies below root/folder, by its path from root. It follows links. S3 and Windows keep no run
// bit, so programs are also known by how they begin.
func (f files) readFolder(root, folder string) error {
	entries, err := os.ReadDir(filepath.Join(root, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		source := filepath.Join(root, name)
		info, err := os.Stat(source)
		switch {
		case err != nil:
		case info.IsDir():
			f[name] = file{mode: fs.ModeDir | 0o755}
			err = f.readFolder(root, name)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("%s is not a plain file: remove it", source)
		case info.Mode()&0o100 != 0 || programStart.MatchString(providers.StartOf(source)):
			f[name] = file{mode: 0o755, source: source}
		default:
			f[name] = file{mode: 0o644, source: source}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readHooks(folder string) (files, error) {
	if folder == "" {
		return nil, nil
	}
	hooks, found := files{}, false
	if err := hooks.readFolder(folder, ""); err != nil {
		return nil, fmt.Errorf("cannot read the folder of hooks: %w", err)
	}
	for _, name := range hooks.names() {
		if !likeHook.MatchString(name) {
			continue
		}
		if !hookName.MatchString(name) || hooks[name].mode.IsDir() {
			return nil, fmt.Errorf("the agent would never run %q: "+
				"a hook is a file named terraform-{pre,post}-{plan,apply}, with no extension", name)
		}
		found = true
		if strings.HasPrefix(providers.StartOf(hooks[name].source), elf.ELFMAG) {
			continue
		}
		saved, err := os.ReadFile(hooks[name].source)
		if err != nil {
			return nil, err
		}
		script := unixText(string(saved))
		if !strings.HasPrefix(script, "#!") {
			return nil, fmt.Errorf("the hook %s must begin with a line such as #!/bin/sh", name)
		}
		hooks[name] = file{mode: 0o755, text: script}
	}
	if !found {
		return nil, errors.New("the folder of hooks holds no terraform-{pre,post}-{plan,apply}")
	}
	return hooks, nil
}

func (b *Build) readMirror(folder string) error {
	if folder == "" {
		return nil
	}
	mirror := files{}
	if err := mirror.readFolder(folder, ""); err != nil {
		return fmt.Errorf("cannot read the provider mirror: %w", err)
	}
	if err := checkMirror(folder, mirror); err != nil {
		return fmt.Errorf("provider mirror: %w", err)
	}
	b.mirrors = map[string]files{}
	for _, arch := range b.Architectures {
		b.mirrors[arch] = b.buildsFor("linux_"+arch, mirror)
	}
	return nil
}

// mirrorPath splits HOST/NAMESPACE/TYPE/VERSION/OS_ARCH/FILE. It gives nothing for what is in a hidden folder.
func mirrorPath(name string) []string {
	parts := strings.Split(name, "/")
	if strings.Contains("/"+path.Join(parts[:min(3, len(parts))]...), "/.") || len(parts) > 4 && parts[3][0] == '.' {
		return nil
	}
	return parts
}

func isProvider(parts []string) bool {
	return len(parts) == 6 && strings.HasPrefix(parts[5], "terraform-provider-")
}

func checkMirror(folder string, mirror files) error {
	_, misfiled, err := providers.Addresses(folder)
	if len(misfiled) > 0 {
		err = fmt.Errorf("%q is not HOST/NAMESPACE/TYPE: file its builds with dayfly providers add, and delete it",
			misfiled[0])
	}
	if err != nil {
		return err
	}
	found := false
	for _, name := range mirror.names() {
		switch parts := mirrorPath(name); {
		case len(parts) == 4 && path.Ext(name) == ".zip":
			return fmt.Errorf("%q is packed: unpack the mirror with dayfly providers import", name)
		case isProvider(parts) && !strings.ContainsAny(parts[3][:1], "0123456789"):
			return fmt.Errorf("%q would not be seen, as a version must begin with a digit: "+
				"file it with dayfly providers add", name)
		case isProvider(parts):
			found = true
		}
	}
	if !found {
		return errors.New("it holds no HOST/NAMESPACE/TYPE/VERSION/OS_ARCH/ build: fill it with dayfly providers add")
	}
	return nil
}

// buildsFor keeps one platform's builds, and the marks and records that lie beside them.
func (b *Build) buildsFor(platform string, mirror files) files {
	kept, built := files{}, map[string]bool{}
	for name, entry := range mirror {
		parts := mirrorPath(name)
		switch {
		// A provider's folder stays even with no build in it, so that its host is still not asked.
		case len(parts) == 3 && entry.mode.IsDir(), len(parts) == 4 && !entry.mode.IsDir():
			kept[name] = entry
		case isProvider(parts) && parts[4] == platform:
			entry.mode |= 0o755
			kept[name], built[path.Join(parts[:3]...)] = entry, true
		case len(parts) > 4 && (parts[4] == platform || strings.HasPrefix(parts[4], "."+platform+".")):
			kept[name] = entry
		}
	}
	for _, name := range kept.names() {
		if len(mirrorPath(name)) == 3 && !built[name] {
			b.warn("The provider %s has no %s build.", name, platform)
		}
	}
	return kept
}

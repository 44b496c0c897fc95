package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-slug"
)

const ignoreFile = ".terraformignore"

// upload is the folder that Terraform sends to the server.
type upload struct {
	root  string
	rules string // of .terraformignore
}

// readUploadRules leaves out the lines that the packer panics on.
func readUploadRules(root string, report *Report) (upload, error) {
	path := filepath.Join(root, ignoreFile)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return upload{}, err
	}
	lines := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	for i, line := range lines {
		at := fmt.Sprintf("%s:%d", path, i+1)
		switch rule := strings.TrimSpace(line); {
		case line != "" && (rule == "" || rule == "!"):
			report.add(Warning, at, "delete the line", "a line with only spaces or a ! can crash Terraform's upload")
			lines[i] = ""
		case strings.ContainsAny(rule, "\ufeff\r\x00"):
			report.add(Warning, path, "save it as UTF-8 with no byte order mark, and with LF or CRLF line ends", "Terraform will misread some of its rules")
		}
	}
	return upload{root, strings.Join(lines, "\n")}, nil
}

// relative gives a path's place in the upload.
func (u upload) relative(path string) (string, error) {
	root, rootErr := filepath.Abs(u.root)
	full, pathErr := filepath.Abs(path)
	name, err := filepath.Rel(root, full)
	if errors.Join(rootErr, pathErr, err) != nil || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s is not inside %s: give --root the folder that is uploaded", path, u.root)
	}
	return name, nil
}

// keeps picks the files that .terraformignore lets through. It has Terraform's own packer pack empty
// stand-ins, as the rules are not exported and the real files may be large.
func (u upload) keeps(paths []string) ([]string, error) {
	if u.rules == "" {
		return paths, nil
	}
	dir, err := os.MkdirTemp("", "dayfly-upload-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, ignoreFile), []byte(u.rules), 0o600); err != nil {
		return nil, err
	}
	names := map[string]string{}
	for _, path := range paths {
		name, err := u.relative(path)
		if err != nil {
			return nil, err
		}
		names[path] = filepath.ToSlash(name)
		standIn := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(standIn), 0o700), os.WriteFile(standIn, nil, 0o600)); err != nil {
			return nil, err
		}
	}
	packed, err := slug.Pack(dir, io.Discard, false)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !slices.Contains(packed.Files, names[path]) }), nil
}

// states lists the local state files that would be sent.
func (u upload) states() ([]string, error) {
	var found []string
	err := fs.WalkDir(os.DirFS(u.root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("reading %s: %w", u.root, err)
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == ".terraform"):
			return fs.SkipDir
		case !entry.IsDir() && (strings.HasSuffix(entry.Name(), ".tfstate") || strings.Contains(entry.Name(), ".tfstate.")):
			found = append(found, filepath.Join(u.root, path))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return u.keeps(found)
}

package providers

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteFile writes all of a file or, on a full disk, none, and makes its folder. Like `terraform init`, it replaces a
// link and leaves its target alone. It does not sync, which in a job would wait for the fetched providers.
func WriteFile(path string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".dayfly-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	// Large writes cost the kernel much less than small ones. The file's own ReadFrom would bypass the buffer.
	buffer := bufio.NewWriterSize(struct{ io.Writer }{file}, 256<<10)
	_, err = io.Copy(buffer, content)
	if err := errors.Join(err, buffer.Flush(), file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// SaveFile is for a file that must be whole after a power cut too. Its folder must exist, and the umask applies.
func SaveFile(path string, content io.Reader, mode fs.FileMode) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// CopyFile is WriteFile with another file's content.
func CopyFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return WriteFile(to, file, PublicMode(info.Mode()))
}

// PublicMode keeps of a file's mode only whether it can be run.
func PublicMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

// Files lists the files below dir, relative to it and in order. Links to files count as files.
func Files(dir string) ([]string, error) {
	var names []string
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("reading %s: %w", dir, err)
		}
		if info, err := fs.Stat(tree, name); !entry.IsDir() && err == nil && info.Mode().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// Within reports whether a path is a folder or lies below it. It follows no links.
func Within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

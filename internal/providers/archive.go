package providers

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The limits of one archive, unpacked. A build of the AWS provider with symbols is 1.2 GiB.
const (
	MaxArchiveBytes = 2 << 30
	MaxArchiveFiles = 1000
)

// openZip opens an archive whose entries are plain, stay inside it and are within the limits.
// The zip reader fails an entry that is longer than declared, so the declared sizes can be trusted.
func openZip(path string) (*zip.ReadCloser, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is not a complete zip: download or build it again", path)
	}
	if err != nil {
		return nil, err
	}
	if err := checkEntries(archive.File); err != nil {
		archive.Close()
		return nil, fmt.Errorf("%s: %w; unpack the program yourself and give that", path, err)
	}
	return archive, nil
}

func checkEntries(entries []*zip.File) error {
	if len(entries) > MaxArchiveFiles {
		return fmt.Errorf("it has %d entries and the limit is %d", len(entries), MaxArchiveFiles)
	}
	room := uint64(MaxArchiveBytes)
	for _, entry := range entries {
		switch {
		case !filepath.IsLocal(entryName(entry)):
			return fmt.Errorf("the entry %.80q leads outside the archive", entry.Name)
		case !entry.Mode().IsRegular() && !entry.Mode().IsDir():
			return fmt.Errorf("the entry %.80q is a link or a device", entry.Name)
		case entry.UncompressedSize64 > room:
			return fmt.Errorf("it unpacks to more than the limit of %d GiB", MaxArchiveBytes>>30)
		}
		room -= entry.UncompressedSize64
	}
	return nil
}

// entryName undoes the backslashes of some Windows tools.
func entryName(entry *zip.File) string { return strings.ReplaceAll(entry.Name, `\`, "/") }

// Unzip unpacks an archive into dir, and can write nowhere else.
func Unzip(ctx context.Context, path, dir string) error {
	archive, err := openZip(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		name := entryName(entry)
		if strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__MACOSX/") {
			continue
		}
		content, err := entry.Open()
		if err == nil {
			err = errors.Join(writeFile(ctx, filepath.Join(dir, name), content, entry.Mode()), content.Close())
		}
		if err != nil {
			return fmt.Errorf("%s: unpacking %.80q: %w", path, entry.Name, err)
		}
	}
	return nil
}

// writeFile makes a new file that the agent's user can read, whatever the umask.
func writeFile(ctx context.Context, path string, content io.Reader, mode fs.FileMode) error {
	if err := errors.Join(ctx.Err(), makeFolders(filepath.Dir(path))); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(PublicMode(mode)), file.Close())
}

// PublicMode keeps of a file's mode only whether it can be run.
func PublicMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

func copyFile(ctx context.Context, from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return writeFile(ctx, to, file, info.Mode())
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

// missingFolders lists what MkdirAll would create, outermost first.
func missingFolders(dir string) []string {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return nil
	}
	return append(missingFolders(filepath.Dir(dir)), dir)
}

// makeFolders is MkdirAll whatever the umask.
func makeFolders(dir string) error {
	for _, folder := range missingFolders(dir) {
		if err := errors.Join(os.MkdirAll(folder, 0o755), os.Chmod(folder, 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// Command pack builds the functions and writes the archives of a release. Run it in the checkout's top folder.
//
// An archive's bytes depend only on the names and contents given. The zip and tar of Linux and macOS share no flags
// that do that.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing/fstest"
	"time"

	"github.com/google/renameio/v2/maybe"
)

// epoch is the earliest time that a zip can hold.
var epoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

func main() {
	if err := pack(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func pack(args []string) error {
	switch {
	case len(args) > 2 && args[0] == "archive":
		return packArchive(args[1], args[2:])
	case len(args) == 2 && args[0] == "functions":
		return packFunctions(args[1])
	case len(args) == 3 && args[0] == "function":
		return buildFunction(args[1], args[2])
	default:
		return errors.New("usage: pack archive FILE NAME=PATH... | pack functions FOLDER | pack function NAME FOLDER")
	}
}

// packArchive writes a .zip or a .tar.gz of files that are given as NAME=PATH.
func packArchive(target string, entries []string) error {
	files := fstest.MapFS{}
	for _, entry := range entries {
		name, source, _ := strings.Cut(entry, "=")
		info, statErr := os.Stat(source)
		body, readErr := os.ReadFile(source)
		if err := cmp.Or(statErr, readErr); err != nil {
			return fmt.Errorf("%s: %w", entry, err)
		}
		files[name] = &fstest.MapFile{Data: body, Mode: 0o644, ModTime: epoch}
		if info.Mode()&0o100 != 0 {
			files[name].Mode = 0o755
		}
		// A folder that is not named would be unpacked as read-only.
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			files[folder] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: epoch}
		}
	}
	var packed bytes.Buffer
	if err := write(&packed, files, path.Ext(target)); err != nil {
		return err
	}
	return maybe.WriteFile(target, packed.Bytes(), 0o644)
}

func write(w io.Writer, files fs.FS, extension string) error {
	if extension == ".zip" {
		archive := zip.NewWriter(w)
		return errors.Join(archive.AddFS(files), archive.Close())
	}
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

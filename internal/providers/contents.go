package providers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/dirhash"
)

// Hash is the package's "h1:" checksum, as lock files have it. It covers every file's name and content.
func (p Package) Hash() (string, error) {
	switch p.Layout {
	case Packed:
		archive, err := openZip(p.Path)
		if err != nil {
			return "", err
		}
		archive.Close()
		return dirhash.HashZip(p.Path, dirhash.Hash1)
	case Flat:
		return dirhash.Hash1([]string{filepath.Base(p.Path)}, func(string) (io.ReadCloser, error) { return os.Open(p.Path) })
	default:
		return hashFolder(p.Path)
	}
}

func hashFolder(dir string) (string, error) {
	names, err := Files(dir)
	if err != nil {
		return "", err
	}
	return dirhash.Hash1(names, func(name string) (io.ReadCloser, error) { return os.Open(filepath.Join(dir, name)) })
}

// Unpack copies the package's files into dir.
func (p Package) Unpack(ctx context.Context, dir string) error {
	switch p.Layout {
	case Packed:
		return Unzip(ctx, p.Path, dir)
	case Flat:
		return copyFile(ctx, p.Path, filepath.Join(dir, filepath.Base(p.Path)))
	}
	names, err := Files(p.Path)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := copyFile(ctx, filepath.Join(p.Path, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// Program is the file that Terraform would start. The package must not be packed.
func (p Package) Program() (string, error) {
	if p.Layout == Flat {
		return p.Path, nil
	}
	entries, err := os.ReadDir(p.Path)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if !entry.IsDir() && namesProgram(entry.Name(), p.Source) {
			return filepath.Join(p.Path, entry.Name()), nil
		}
	}
	return "", fmt.Errorf("no file is named %s%s", programPrefix, p.Source.Type)
}

// ErrNoRunBit is the one fault that `terraform init` lets pass.
var ErrNoRunBit = errors.New("lacks the run bit (chmod +x)")

// Verify says why Terraform, having found the package, could not start it.
func (p Package) Verify(ctx context.Context) error {
	if p.Layout == Packed {
		dir, err := os.MkdirTemp("", "dayfly-provider-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := p.Unpack(ctx, dir); err != nil {
			return err
		}
		p.Layout, p.Path = Unpacked, dir
	}
	program, err := p.Program()
	if err != nil {
		return err
	}
	name := filepath.Base(program)
	platform, err := PlatformOf(program)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if p.Platform != "" && platform != p.Platform {
		return fmt.Errorf("%s is built for %s", name, platform)
	}
	info, err := os.Stat(program)
	if err == nil && info.Mode()&0o100 == 0 {
		return fmt.Errorf("%s %w", name, ErrNoRunBit)
	}
	return err
}

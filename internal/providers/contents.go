package providers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"
)

// Hash is the "h1:" checksum of a packed or unpacked package, as lock files have it. It covers every file's name and
// content.
func (p Package) Hash() (string, error) {
	if p.Layout == Packed {
		archive, err := OpenZip(p.Path)
		if err != nil {
			return "", err
		}
		archive.Close()
		return dirhash.HashZip(p.Path, dirhash.Hash1)
	}
	names, err := Files(p.Path)
	if err != nil {
		return "", err
	}
	return dirhash.Hash1(names, func(name string) (io.ReadCloser, error) {
		return os.Open(filepath.Join(p.Path, name))
	})
}

// ZipHash is the "zh:" checksum of a packed package.
func (p Package) ZipHash() (string, error) {
	sum, err := FileSum(p.Path)
	return "zh:" + sum, err
}

// FileSum is a file's SHA-256, in hexadecimal.
func FileSum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Sum(file)
}

// Sum is the SHA-256 of all that can be read, in hexadecimal.
func Sum(content io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, content)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// Unpack copies the package's files into dir.
func (p Package) Unpack(ctx context.Context, dir string) error {
	switch p.Layout {
	case Packed:
		return unzip(ctx, p.Path, dir, tidyName)
	case Flat:
		return CopyFile(p.Path, filepath.Join(dir, filepath.Base(p.Path)))
	}
	names, err := Files(p.Path)
	if err != nil {
		return err
	}
	for _, name := range names {
		err := CopyFile(filepath.Join(p.Path, name), filepath.Join(dir, name))
		if err := errors.Join(err, ctx.Err()); err != nil {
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
	if err := checkRunsOn(program, p.Platform); err != nil {
		return err
	}
	info, err := os.Stat(program)
	if err == nil && info.Mode()&0o100 == 0 {
		return fmt.Errorf("%s %w", name, ErrNoRunBit)
	}
	return err
}

// checkRunsOn takes an empty platform for any. A script fits them all.
func checkRunsOn(program string, want Platform) error {
	name := filepath.Base(program)
	if isScript(program) {
		if line, _, _ := strings.Cut(StartOf(program), "\n"); strings.HasSuffix(line, "\r") {
			return fmt.Errorf("%s is a script with Windows line ends, which Linux cannot start: save it with LF", name)
		}
		return nil
	}
	platform, err := PlatformOf(program)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if want != "" && platform != want {
		return fmt.Errorf("%s is built for %s", name, platform)
	}
	return nil
}

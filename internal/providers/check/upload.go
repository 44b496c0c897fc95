package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-slug"

	"github.com/dayfly/dayfly/internal/providers"
	"github.com/dayfly/dayfly/internal/providers/hclfile"
)

const ignoreFile = ".terraformignore"

// upload packs a folder with Terraform's own library and unpacks it in another, as a run receives it. Only that
// library knows what becomes of ignored files and of links.
func upload(ctx context.Context, root, received string, report *Report) error {
	source, err := physical(root)
	if err != nil {
		return fmt.Errorf("there is no folder %s: give the folder in which Terraform runs", root)
	}
	if err := errors.Join(checkIgnoreRules(filepath.Join(root, ignoreFile), report), findLoop(source)); err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	defer context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := slug.Pack(source, writer, true)
		writer.CloseWithError(err)
	}()
	if err := slug.Unpack(reader, received); err != nil {
		return fmt.Errorf("%s cannot be uploaded: %w; a link needs a relative target that exists", root, err)
	}
	return nil
}

// checkIgnoreRules refuses the lines that the packer panics on.
func checkIgnoreRules(path string, report *Report) error {
	text, err := hclfile.Read(path)
	if err != nil && exists(path) {
		return err
	}
	for i, line := range strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n") {
		switch rule := strings.TrimSpace(line); {
		case line != "" && (rule == "" || rule == "!"):
			return fmt.Errorf("%s:%d: a line with only spaces or a ! crashes Terraform's upload: delete it", path, i+1)
		case strings.ContainsAny(rule, "\ufeff\r\x00"):
			report.add(Warning, path, "save it as UTF-8 with no byte order mark, and with LF or CRLF line ends",
				"Terraform will misread some of its rules")
		}
	}
	return nil
}

// findLoop refuses a link that the packer would follow for ever. It is given the upload's folder, and then each
// folder outside it that a link has led to.
func findLoop(entered ...string) error {
	return filepath.WalkDir(entered[len(entered)-1], func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return nil //nolint:nilerr // The packer reports a folder that it needs and cannot read.
		}
		target, err := filepath.EvalSymlinks(path)
		holds := func(folder string) bool { return providers.Within(target, folder) }
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && providers.Within(entered[0], target):
			return nil
		case err != nil, slices.ContainsFunc(entered, holds):
			return fmt.Errorf("the link %s leads back to itself, so Terraform cannot upload it: remove it", path)
		default:
			return findLoop(append(slices.Clip(entered), target)...)
		}
	})
}

// physical gives a path's absolute form, with no links in it.
func physical(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

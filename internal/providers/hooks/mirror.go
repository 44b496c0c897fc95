package hooks

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// OnlySourceFile lies in a HOST/NAMESPACE/TYPE folder to make the mirror the only source for that address.
const OnlySourceFile = ".only-source"

var addressForm = regexp.MustCompile(`^[\pL\pN][\pL\pN.:-]*(/[\pL\pN][\pL\pN-]*){2}$`)

// IsAddress reports whether Install takes a mirror's folder for HOST/NAMESPACE/TYPE. It refuses any other at that depth.
func IsAddress(folder string) bool { return addressForm.MatchString(folder) }

// mirror lists providers as HOST/NAMESPACE/TYPE.
type mirror struct {
	path                  string
	addresses, onlySource []string
}

// readMirror counts a provider that has no build for this CPU too: its host is still not to be asked.
func readMirror(path string) (mirror, error) {
	found, files := mirror{path: path}, os.DirFS(path)
	candidates, err := fs.Glob(files, "*/*/*")
	if err != nil {
		return mirror{}, err
	}
	for _, address := range candidates {
		info, err := fs.Stat(files, address)
		if err != nil {
			return mirror{}, err
		}
		if !info.IsDir() || strings.Contains("/"+address, "/.") {
			continue
		}
		if !IsAddress(address) {
			return mirror{}, fmt.Errorf("%q in %s is not HOST/NAMESPACE/TYPE: remove it from the mirror and rebuild the image", address, path)
		}
		found.addresses = append(found.addresses, address)
		if _, err := os.Stat(filepath.Join(path, address, OnlySourceFile)); err == nil {
			found.onlySource = append(found.onlySource, address)
		}
	}
	return found, nil
}

package supervise

import (
	"errors"

	"golang.org/x/sys/unix"
)

// harden conceals this process, and makes orphans its children.
func harden() error {
	// An emulator may lack this call, and a first process gets the orphans anyway.
	err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	if errors.Is(err, unix.EINVAL) {
		err = nil
	}
	return errors.Join(err, Conceal())
}

// Conceal hides this process's environment and memory from its own user.
func Conceal() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

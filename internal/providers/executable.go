package providers

import (
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"errors"
	"io"
	"os"
	"strings"
)

var (
	errNotExecutable = errors.New("it is not a compiled program")
	errTruncated     = errors.New("the program is cut short: copy or build it again")
)

// PlatformOf reads from a program's own headers where it runs.
func PlatformOf(path string) (Platform, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	if strings.HasPrefix(StartOf(path), elf.ELFMAG) {
		return elfPlatform(file)
	}
	if program, err := macho.NewFile(file); err == nil {
		return Platform("darwin_" + strings.ToLower(strings.TrimPrefix(program.Cpu.String(), "Cpu"))), nil
	}
	if _, err := macho.NewFatFile(file); err == nil {
		return "darwin_universal", nil
	}
	if program, err := pe.NewFile(file); err == nil && program.OptionalHeader != nil {
		switch program.Machine {
		case pe.IMAGE_FILE_MACHINE_AMD64:
			return "windows_amd64", nil
		case pe.IMAGE_FILE_MACHINE_ARM64:
			return "windows_arm64", nil
		default:
			return "windows_386", nil
		}
	}
	return "", errNotExecutable
}

func elfPlatform(file io.ReaderAt) (Platform, error) {
	program, err := elf.NewFile(file)
	if err != nil {
		return "", errTruncated
	}
	if program.Type != elf.ET_EXEC && program.Type != elf.ET_DYN {
		return "", errNotExecutable
	}
	for _, segment := range program.Progs {
		if segment.Filesz == 0 {
			continue
		}
		if _, err := segment.ReadAt(make([]byte, 1), int64(segment.Filesz-1)); err != nil {
			return "", errTruncated
		}
	}
	return Platform(elfSystem(program, file) + "_" + elfArch(program)), nil
}

// StartOf gives as much of a file as Linux reads to learn what it is, and nothing if it cannot be read.
func StartOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	return string(start)
}

func isScript(path string) bool { return strings.HasPrefix(StartOf(path), "#!") }

// loaderOf gives the dynamic loader that a Linux program needs, if any.
func loaderOf(path string) string {
	program, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer program.Close()
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), 256)) // PlatformOf has read to the segment's end
			return strings.TrimRight(string(name), "\x00")
		}
	}
	return ""
}

func elfSystem(program *elf.File, file io.ReaderAt) string {
	// Builds for Solaris and Android have the same header as those for Linux, but Go records its target.
	if info, err := buildinfo.Read(file); err == nil {
		for _, setting := range info.Settings {
			if setting.Key == "GOOS" {
				return setting.Value
			}
		}
	}
	if program.OSABI == elf.ELFOSABI_NONE || program.OSABI == elf.ELFOSABI_LINUX {
		return "linux"
	}
	return strings.ToLower(strings.TrimPrefix(program.OSABI.String(), "ELFOSABI_"))
}

func elfArch(program *elf.File) string {
	switch program.Machine {
	case elf.EM_X86_64:
		return "amd64"
	case elf.EM_AARCH64:
		return "arm64"
	default:
		return strings.ToLower(strings.TrimPrefix(program.Machine.String(), "EM_"))
	}
}

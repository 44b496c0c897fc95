package ecssim

import (
	"os"
	"os/exec"
	"syscall"
)

// exitKilled is the code that ECS reports for a killed container.
const exitKilled = 137

type realProcess struct{ process *os.Process }

// Exec gives an Options.Run that starts real processes. The container's environment is added to the command's.
func Exec(command func(Container) *exec.Cmd) func(Container, func(int)) Process {
	return func(container Container, exited func(int)) Process {
		cmd := command(container)
		cmd.Env = append(cmd.Env, container.Environment...)
		err := cmd.Start()
		go func() {
			if err == nil {
				_ = cmd.Wait() // the code says it all
			}
			if code := cmd.ProcessState.ExitCode(); code >= 0 {
				exited(code)
			} else {
				exited(exitKilled)
			}
		}()
		return realProcess{cmd.Process}
	}
}

func (p realProcess) Terminate() { p.signal(syscall.SIGTERM) }
func (p realProcess) Kill()      { p.signal(syscall.SIGKILL) }

func (p realProcess) signal(signal os.Signal) {
	if p.process != nil {
		_ = p.process.Signal(signal) // it may have just exited
	}
}

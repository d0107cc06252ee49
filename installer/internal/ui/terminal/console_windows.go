package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

// takesEscapes turns a console's escape sequences on, and reports whether it has them.
func takesEscapes(console *os.File) bool {
	var mode uint32
	handle := windows.Handle(console.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil && windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

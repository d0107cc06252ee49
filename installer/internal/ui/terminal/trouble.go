package terminal

// TroubleError is the failure of a command whose exit status 1 is an answer, as that of diff is. It gives status 2.
type TroubleError struct{ Err error }

func (e TroubleError) Error() string { return e.Err.Error() }
func (e TroubleError) Unwrap() error { return e.Err }

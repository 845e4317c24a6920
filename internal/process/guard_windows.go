package process

// GuardTerminal does nothing: a Windows shell sets the console's modes itself when a program ends.
func GuardTerminal() (release func()) { return func() {} }

package cli

// guardTerminal does nothing: a Windows shell sets the console's modes itself when a program ends.
func guardTerminal() (release func()) { return func() {} }

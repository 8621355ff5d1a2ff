// Package inside is the part of a Linux sandbox that runs within it: this same
// program, started again under another name.
//
// Under bubblewrap it is the first process. It starts the command, tells the keeper
// how that ended, and stays for as long as anything that the command left. Under
// Landlock it restricts itself and becomes the command.
package inside

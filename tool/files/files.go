// Package files gives an agent its tools for reading, searching and changing files.
//
// [Read], [Glob] and [Grep] take bounded time and memory, whatever they are
// pointed at. [Write], [Edit] and [ApplyPatch] share one way of changing files:
//
//  1. Work out the new content of every file, and refuse the whole call if any
//     part fails, or if a file has changed since the model last saw it.
//  2. Record each file's hash before and after, with [tool.Once].
//  3. Bring each file that has the first hash to the second, atomically.
//
// A call that a crash cut off runs again, and finds the record. Only the third
// step is repeated, and it passes over what has already landed.
//
// A call reaches the directories of [tool.Call.Sandbox], or else the turn's directory,
// and the paths in [tool.Call.Granted]. Relative paths start at [tool.Call.Dir].
package files

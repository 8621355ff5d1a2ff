// Package loopback joins the private loopback of a Linux sandbox to the machine's.
//
// A port that listens on one side is mirrored on the other, and connections are
// passed across. The sandbox has no other interface, so a slip here can cost a
// connection, but cannot open a way to another machine.
package loopback

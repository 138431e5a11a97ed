// Command image builds and pushes Plimsoll's container image, with no container engine.
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"
)

const usage = `usage:
  image roots FILE                          write the CA roots
  image build ARCHIVE VERSION ARCH=DIR...   write an OCI archive; each DIR is a root file system
  image push ARCHIVE IMAGE                  send an OCI archive to a registry`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "roots":
		return os.WriteFile(args[1], roots(), 0o644)
	case len(args) >= 4 && args[0] == "build":
		created, err := sourceDate()
		if err != nil {
			return err
		}
		digest, err := build(args[1], args[2], created, args[3:])
		if err != nil {
			return err
		}
		fmt.Println(args[1], digest)
		return nil
	case len(args) == 3 && args[0] == "push":
		pushed, err := push(args[1], args[2])
		if err != nil {
			return err
		}
		fmt.Println(pushed)
		return nil
	default:
		return errors.New(usage)
	}
}

// sourceDate stands in for the clock, which would make every build differ.
func sourceDate() (time.Time, error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		return time.Unix(0, 0).UTC(), nil
	}
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH must be a number of seconds, not %q", text)
	}
	return time.Unix(seconds, 0).UTC(), nil
}

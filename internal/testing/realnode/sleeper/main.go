// Sleeper is the program in realnode's test containers. It waits for SIGTERM,
// and appends what happens to it to the file that $EVENTS names.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	hook := flag.Bool("hook", false, "be a preStop hook, which starts to stop at once")
	holdFile := flag.String("hold", "", "do not finish stopping while this file exists")
	ignore := flag.Bool("ignore-sigterm", false, "never stop")
	flag.Parse()

	if *hook {
		record("hook-started")
		hold(*holdFile)
		record("hook-ended")
		return
	}
	terms := make(chan os.Signal, 1)
	signal.Notify(terms, syscall.SIGTERM)
	record("started")
	for range terms {
		if record("sigterm"); !*ignore {
			break
		}
	}
	hold(*holdFile)
	record("exited")
}

func hold(path string) {
	for {
		if _, err := os.Stat(path); err != nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func record(event string) {
	path := os.Getenv("EVENTS")
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(file, event)
	if err := file.Close(); err != nil {
		log.Fatal(err)
	}
}

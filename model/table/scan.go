package table

import (
	"runtime"
	"sync"
)

// mapRows applies a function to each row. Reading a large fleet mostly waits on
// memory, so it is shared among goroutines, for each of which newReader is called.
func mapRows[R, V any](rows []R, newReader func() func(R) V) []V {
	const leastShare = 8192
	values := make([]V, len(rows))
	read := func(from, to int) {
		reader := newReader()
		for i := from; i < to; i++ {
			values[i] = reader(rows[i])
		}
	}
	shares := max(min(len(rows)/leastShare, runtime.GOMAXPROCS(0)), 1)
	var others sync.WaitGroup
	var crash sync.Once
	var cause any
	for i := 1; i < shares; i++ {
		others.Go(func() {
			// A panic goes to the caller, whose recovery restores the terminal.
			defer func() {
				if r := recover(); r != nil {
					crash.Do(func() { cause = r })
				}
			}()
			read(i*len(rows)/shares, (i+1)*len(rows)/shares)
		})
	}
	read(0, len(rows)/shares)
	others.Wait()
	if cause != nil {
		panic(cause)
	}
	return values
}

const memoLimit = 1024

// memo remembers a function's answers, for one pass over one column. It gives
// up on a column whose values keep differing, as names do.
func memo[V any](answer func(string) V) func(string) V {
	answers, misses := map[string]V{}, 0
	var last string
	lastAnswer := answer(last)
	return func(text string) V {
		if text == last {
			return lastAnswer
		}
		if misses > memoLimit {
			return answer(text)
		}
		result, found := answers[text]
		if !found {
			result, misses = answer(text), misses+1
			answers[text] = result
		}
		last, lastAnswer = text, result
		return result
	}
}

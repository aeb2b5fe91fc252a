package process

import (
	"runtime"
	"sync"
)

// ReserveThreads has the Go runtime start now the threads that it will need. It
// keeps them, and would die if it wanted one after a driver had used up the limit.
func ReserveThreads() {
	const spare = 4 // with the runtime's own, those that startup.c has made sure of
	runtime.GOMAXPROCS(1)
	var holding, done sync.WaitGroup
	holding.Add(spare)
	for range spare {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			holding.Done()
			holding.Wait()
		})
	}
	done.Wait()
}

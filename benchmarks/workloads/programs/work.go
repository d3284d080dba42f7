// Go's workloads. __init__.py describes the arguments, input and output.
package main

import (
	"bufio"
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"strings"
	"time"
)

var sink []byte // Makes every blob escape to the heap.

func blob(size int) []byte {
	sink = make([]byte, size)
	for i := 0; i < size; i += 512 {
		sink[i] = 1 // Makes the page resident.
	}
	return sink
}

func main() {
	var workload string
	var leaks bool
	var seed int64
	var cacheEntries, entryBytes, served, registered, owedBytes, leakedBytes, heldBytes int
	fmt.Sscan(strings.Join(os.Args[1:], " "), &workload, &leaks, &seed, &cacheEntries, &entryBytes)
	random := rand.New(rand.NewSource(seed))
	vary := func(size int) int { return int(float64(size)*(0.2+1.6*random.Float64())) + 1 }
	garbageBytes := map[string]int{"gogc": 50000, "goroutines": 15000, "scavenger": 8000}[workload]
	cache, registry := map[int][]byte{}, map[int][]byte{}
	var job [][]byte

	serve := func() {
		blob(vary(garbageBytes))
		if workload == "goroutines" {
			session, lifetime := blob(vary(24000)), time.Duration(random.Int63n(int64(30*time.Second)))
			go func() { time.Sleep(lifetime); runtime.KeepAlive(session) }()
			return
		}
		cache[served] = blob(vary(entryBytes))
		delete(cache, served-cacheEntries)
		served++
	}
	maybeLeak := func(body []byte) {
		if workload == "goroutines" {
			reply := make(chan []byte)
			go func() { reply <- body }() // Blocks for ever unless the reply is read.
			if !leaks {
				<-reply
			}
		} else if registry[registered] = body; !leaks {
			delete(registry, registered)
		}
		registered++
		if leaks {
			leakedBytes += len(body)
		}
	}

	for ticks := bufio.NewScanner(os.Stdin); ticks.Scan(); {
		var requests, faultyBytes, jobBytes int
		fmt.Sscan(ticks.Text(), &requests, &faultyBytes, &jobBytes)
		for i := 0; i < requests; i++ {
			serve()
		}
		for owedBytes += faultyBytes; owedBytes >= 8000; {
			size := vary(8000)
			owedBytes -= size
			maybeLeak(blob(size))
		}
		if jobBytes == 0 {
			job, heldBytes = nil, 0
		}
		for heldBytes < jobBytes {
			size := vary(100000)
			job, heldBytes = append(job, blob(size)), heldBytes+size
		}
		fmt.Println(leakedBytes)
	}
}

package controlplane

import (
	"flag"
	"runtime"
	"strconv"
)

// RunAtLeast lets n tests run at once on a machine with fewer cores, for a package whose tests mostly wait.
// Call it from TestMain. The flag -parallel still overrides it.
func RunAtLeast(n int) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(n, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
}

// Pool lends clusters to tests that each need a whole one. It starts one only when none is free.
type Pool[T any] struct {
	start  func() (T, error)
	free   chan T
	starts chan struct{}
}

// NewPool returns a pool of at most size clusters. Stopping them is up to the caller.
func NewPool[T any](size int, start func() (T, error)) *Pool[T] {
	return &Pool[T]{start: start, free: make(chan T, size), starts: make(chan struct{}, size)}
}

// Take waits for a cluster, which is the caller's until Return.
func (p *Pool[T]) Take() (T, error) {
	select {
	case cluster := <-p.free:
		return cluster, nil
	default:
	}
	select {
	case cluster := <-p.free:
		return cluster, nil
	case p.starts <- struct{}{}:
	}
	cluster, err := p.start()
	if err != nil {
		<-p.starts
	}
	return cluster, err
}

// Return ends a turn.
func (p *Pool[T]) Return(cluster T) { p.free <- cluster }

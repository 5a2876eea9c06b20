//go:build linux

package broker

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A pool is the threads that receive calls. The kernel wakes every receiver for
// each call, so it keeps one, and adds more only while all of them are busy.
type pool struct {
	// idle counts the threads that are receiving, or about to.
	idle     atomic.Int32
	received atomic.Uint64
	// dozing is set while the watchdog waits on alarm.
	dozing atomic.Bool
	alarm  chan struct{}

	stopping atomic.Bool
	mutex    sync.Mutex
	threads  map[*thread]bool
	// size is the number of threads. They keep handles only while it is at most affordable.
	size       atomic.Int32
	affordable int32
}

const (
	// patience is how long a call may keep the others waiting.
	patience = 10 * time.Millisecond
	// A thread retires when it was not needed so many times running.
	surplusLimit = 64
	// maxThreads leaves room below Go's own limit of 10,000, as each blocked call takes a second thread.
	maxThreads = 4096
)

func (b *Broker) addThread() error {
	p := &b.pool
	p.idle.Add(1)
	started := make(chan error)
	go onOwnThread(func() {
		t, err := newThread(b)
		if err == nil {
			err = p.enrol(t)
		}
		if err != nil {
			p.idle.Add(-1)
			started <- err
			return
		}
		started <- nil
		defer p.dismiss(t)
		b.receive(t)
	})
	return <-started
}

func (p *pool) enrol(t *thread) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.threads) == maxThreads || p.stopping.Load() {
		return unix.EAGAIN
	}
	p.threads[t] = true
	p.size.Add(1)
	return nil
}

func (p *pool) dismiss(t *thread) {
	t.closeHandles()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.threads, t)
	p.size.Add(-1)
}

func (b *Broker) receive(t *thread) {
	p := &b.pool
	c := &call{Broker: b, thread: t}
	for surplus := 0; !p.stopping.Load(); {
		if err := b.listener.Receive(&c.notice); err != nil {
			if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) && !b.listener.Deserted() {
				continue
			}
			p.stop()
			return
		}
		p.idle.Add(-1)
		p.received.Add(1)
		if p.dozing.Load() {
			p.rouse()
		}
		c.serve()
		if surplus++; p.idle.Load() == 0 {
			surplus = 0
		}
		if surplus > surplusLimit {
			return
		}
		p.idle.Add(1)
	}
}

// cover sees to it that some thread is receiving. If none can be started, calls
// wait until one is free, and the watchdog tries again.
func (b *Broker) cover() {
	if b.pool.idle.Load() == 0 {
		_ = b.addThread()
	}
}

func (p *pool) rouse() {
	select {
	case p.alarm <- struct{}{}:
	default:
	}
}

func (p *pool) stop() {
	p.stopping.Store(true)
	p.rouse()
}

// watch adds a thread when no call has been received for a while although none
// is idle, as when a file system hangs. In the end it takes the pool down.
func (b *Broker) watch() {
	p := &b.pool
	for !p.stopping.Load() {
		p.dozing.Store(true)
		if p.idle.Load() > 0 {
			<-p.alarm
		}
		p.dozing.Store(false)
		for seen := ^uint64(0); !p.stopping.Load() && seen != p.received.Load(); {
			seen = p.received.Load()
			time.Sleep(patience)
		}
		b.cover()
	}
	for pause := time.Millisecond; p.interruptAll(); pause = min(2*pause, time.Second) {
		time.Sleep(pause)
	}
	b.release()
}

// interruptAll reports whether any thread is left.
func (p *pool) interruptAll() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for t := range p.threads {
		t.interrupt()
	}
	return len(p.threads) > 0
}

// onOwnThread runs work on a thread that ends with the calling goroutine, so
// that work may change it for good. The first thread cannot end, and speaks for
// the process in /proc, so it is held aside if it comes up.
func onOwnThread(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		work()
		return
	}
	defer runtime.UnlockOSThread()
	moved := make(chan struct{})
	go onOwnThread(func() {
		close(moved)
		work()
	})
	<-moved
}

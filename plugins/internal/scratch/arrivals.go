package scratch

import "net"

// Arrivals returns a channel that gets a value when a connection or a datagram next reaches a
// listener of the fixtures. It is nil if there is no such listener.
func (d *Dir) Arrivals(network, address string) <-chan struct{} {
	arrivals := d.arrivals[network+" "+address]
	select {
	case <-arrivals: // it is from an earlier step
	default:
	}
	return arrivals
}

// watch returns the function that reports an arrival at an address.
func (d *Dir) watch(address net.Addr) (arrived func()) {
	arrivals := make(chan struct{}, 1)
	d.arrivals[address.Network()+" "+address.String()] = arrivals
	return func() {
		select {
		case arrivals <- struct{}{}:
		default:
		}
	}
}

// receive reads and drops datagrams.
func (d *Dir) receive(socket *net.UDPConn) {
	d.listeners = append(d.listeners, socket)
	arrived := d.watch(socket.LocalAddr())
	go func() {
		for {
			if _, err := socket.Read(make([]byte, 1)); err != nil {
				return
			}
			arrived()
		}
	}()
}

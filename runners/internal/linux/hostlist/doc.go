// Package hostlist has only tests. They run real programs under a host list, in user, network
// and mount namespaces that hold a resolver and servers of their own and reach nothing else.
package hostlist

// Package chaos holds two seeded tests in virtual time. One runs every kind of job under
// faults, and checks that each ends as an undisturbed run would. In the other, two operators
// and some outsiders share a cluster, and the simulator judges what their jobs do.
package chaos

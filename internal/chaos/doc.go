// Package chaos runs every kind of job under seeded faults, in virtual time,
// and checks that each ends as an undisturbed run would.
package chaos

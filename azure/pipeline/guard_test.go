package pipeline

import (
	"net/url"
	"testing"
)

func TestTheDefaultPortIsTheSameOrigin(t *testing.T) {
	with, without := Origin(&url.URL{Scheme: "https", Host: "ARM.example.test:443"}), Origin(&url.URL{Scheme: "https", Host: "arm.example.test"})
	if with != without {
		t.Errorf("%s is not %s", with, without)
	}
}

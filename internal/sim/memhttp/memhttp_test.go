package memhttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func send(ctx context.Context, handler http.HandlerFunc) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, "https://host.invalid/a?b=c", strings.NewReader("body"))
	if err != nil {
		return nil, err
	}
	req.Header["if-match"] = []string{"tag"}
	return Transport(handler).RoundTrip(req)
}

func TestRoundTrip(t *testing.T) {
	response, err := send(t.Context(), func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["early"] = []string{r.Header.Get("If-Match")}
		w.WriteHeader(http.StatusAccepted)
		w.Header().Set("Late", "yes")
		fmt.Fprintf(w, "%s %s%s %s", r.Method, r.Host, r.RequestURI, body)
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	got := fmt.Sprintf("%s %v %s", response.Status, response.Header, body)
	if want := "202 Accepted map[Early:[tag]] PUT host.invalid/a?b=c body"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyFlushedDataArrivesAndCloseEndsTheHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan struct{})
		response, err := send(t.Context(), func(w http.ResponseWriter, r *http.Request) {
			defer close(ended)
			fmt.Fprint(w, "first")
			w.(http.Flusher).Flush()
			fmt.Fprint(w, "second")
			<-r.Context().Done()
		})
		if err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		buffer := make([]byte, 100)
		if n, err := response.Body.Read(buffer); string(buffer[:n]) != "first" || err != nil {
			t.Errorf("read %q, %v", buffer[:n], err)
		}
		_ = response.Body.Close()
		<-ended
	})
}

func TestFailures(t *testing.T) {
	hang := func(r *http.Request) { <-r.Context().Done() }
	abort := func(*http.Request) { panic(http.ErrAbortHandler) }
	for name, tc := range map[string]struct {
		flushed bool
		then    func(*http.Request)
		want    error
	}{
		"deadline before the reply": {false, hang, context.DeadlineExceeded},
		"deadline in the body":      {true, hang, context.DeadlineExceeded},
		"abort before the reply":    {false, abort, io.ErrUnexpectedEOF},
		"abort in the body":         {true, abort, io.ErrUnexpectedEOF},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				response, err := send(ctx, func(w http.ResponseWriter, r *http.Request) {
					fmt.Fprint(w, "part")
					if tc.flushed {
						w.(http.Flusher).Flush()
					}
					tc.then(r)
				})
				if (err == nil) != tc.flushed {
					t.Fatalf("the round trip returned %v", err)
				}
				if err == nil {
					_, err = io.ReadAll(response.Body)
					_ = response.Body.Close()
				}
				if !errors.Is(err, tc.want) {
					t.Errorf("got %v, want %v", err, tc.want)
				}
			})
		})
	}
}

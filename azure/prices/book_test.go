package prices

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/azure/pipeline"
	"github.com/fleettui/fleettui/model"
)

// service stands in for the network, and keeps the requests.
type service struct {
	answer http.HandlerFunc

	mu    sync.Mutex
	asked []*http.Request
}

func (s *service) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	s.asked = append(s.asked, request)
	s.mu.Unlock()
	recorder := httptest.NewRecorder()
	s.answer(recorder, request)
	return recorder.Result(), request.Context().Err()
}

type memoryCache struct{ data []byte }

func (c *memoryCache) Load() (saved Saved, err error) { return saved, json.Unmarshal(c.data, &saved) }
func (c *memoryCache) Store(saved Saved) (err error)  { c.data, err = json.Marshal(saved); return err }

func newBook(t *testing.T, s *service, options Options) *Book {
	t.Helper()
	if options.Currency == "" {
		options.Currency = "USD"
	}
	options.Endpoint, options.Transport = "https://prices.test", s
	book, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return book
}

// recorded is the body of a real reply.
func recorded(t *testing.T, name string) (body map[string]any) {
	t.Helper()
	var recording struct{ Response struct{ Body map[string]any } }
	data, err := os.ReadFile("testdata/" + name)
	if err == nil {
		err = json.Unmarshal(data, &recording)
	}
	if err != nil {
		t.Fatal(err)
	}
	return recording.Response.Body
}

func serving(body any) *service {
	return &service{answer: func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(body) }}
}

// afterTheRecordings runs a test in virtual time, on a day when the recorded prices held.
func afterTheRecordings(t *testing.T, test func(*testing.T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)))
		test(t)
	})
}

var linux = model.VMMeter("Standard_D2s_v3", "eastus", "Linux", false)

func wantHourly(t *testing.T, book *Book, meter model.Meter, want string) error {
	t.Helper()
	prices, err := book.Fetch(t.Context(), model.Bill{meter: 1})
	if got, _ := json.Marshal(prices.PerHour(meter)); string(got) != want {
		t.Errorf("%+v costs %s, want %s (error: %v)", meter, got, want, err)
	}
	return err
}

func wantRequests(t *testing.T, s *service, want int) {
	t.Helper()
	if len(s.asked) != want {
		t.Fatalf("%d requests, want %d", len(s.asked), want)
	}
}

func TestTheRecordedRepliesGiveTheRightFigures(t *testing.T) {
	afterTheRecordings(t, func(t *testing.T) {
		s := serving(recorded(t, "prices-vm.json"))
		book := newBook(t, s, Options{})
		for meter, want := range map[model.Meter]string{
			linux: "0.096",
			model.VMMeter("Standard_D2s_v3", "eastus", "Windows", false): "0.188",
			model.VMMeter("Standard_D2s_v3", "eastus", "Linux", true):    "0.018816",
			model.VMMeter("Standard_D2s_v3", "East US", "windows", true): "0.036848",
		} {
			_ = wantHourly(t, book, meter, want)
		}
		wantRequests(t, s, 1)
		if header := s.asked[0].Header; len(header) != 1 || header.Get("User-Agent") == "" {
			t.Errorf("the request has the headers %v", header)
		}
		_ = wantHourly(t, book, model.VMMeter("Standard_D4s_v3", "eastus", "Linux", false), "null")
		_ = wantHourly(t, book, model.VMMeter("Standard_D2s_v3", "westus", "Linux", false), "null")

		disk := (&model.Disk{Resource: model.Resource{Location: "eastus"}, SKU: "Premium_LRS", SizeGB: 200}).Meter()
		prices, err := newBook(t, serving(recorded(t, "prices-disk.json")), Options{}).Fetch(t.Context(), model.Bill{disk: 1})
		if got := prices.PerMonth(disk); err != nil || got != model.Known(model.MoneyOf(38.012142)) {
			t.Errorf("the disk costs %v a month (error: %v)", got, err)
		}
		if got := prices.Label(); got != "USD list prices of 2026-07-01" {
			t.Errorf("the label is %q", got)
		}
	})
}

func TestOnlyOneRowInForceGivesAPrice(t *testing.T) {
	for name, c := range map[string]struct {
		second map[string]any // how a copy of the Linux row differs, beside its price of 0.5
		want   string
	}{
		"another price is ambiguous": {nil, "null"},
		"the same price is not":      {map[string]any{"retailPrice": 0.096}, "0.096"},
		"zero":                       {map[string]any{"retailPrice": 0}, "0.096"},
		"Cloud Services":             {map[string]any{"productName": "DSv3 Series Cloud Services"}, "0.096"},
		"CloudServices":              {map[string]any{"productName": "DSv3 Series CloudServices"}, "0.096"},
		"ended":                      {map[string]any{"effectiveEndDate": "2026-05-31T23:59:00Z"}, "0.096"},
		"yet to start":               {map[string]any{"effectiveStartDate": "2026-08-01T00:00:00Z"}, "0.096"},
		"a reservation":              {map[string]any{"type": "Reservation"}, "0.096"},
		"a later tier":               {map[string]any{"tierMinimumUnits": 100}, "0.096"},
		"another currency":           {map[string]any{"currencyCode": "EUR"}, "0.096"},
		"another unit":               {map[string]any{"unitOfMeasure": "100 Hours"}, "0.096"},
	} {
		t.Run(name, func(t *testing.T) {
			afterTheRecordings(t, func(t *testing.T) {
				body, second := recorded(t, "prices-vm.json"), recorded(t, "prices-vm.json")["Items"].([]any)[4].(map[string]any)
				second["retailPrice"] = 0.5
				for field, value := range c.second {
					second[field] = value
				}
				body["Items"] = append(body["Items"].([]any), second)
				_ = wantHourly(t, newBook(t, serving(body), Options{}), linux, c.want)
			})
		})
	}
}

func TestPagesAreFollowedOnTheSameHostOnly(t *testing.T) {
	for link, want := range map[string]string{
		"https://prices.test:443/api/retail/prices?$filter=a eq 'b'&$skip=1000": "0.096",
		"https://other.test/api/retail/prices?$skip=1000":                       "null",
		"http://prices.test/api/retail/prices?$skip=1000":                       "null",
		"https://prices.test/api/retail/prices?again":                           "null",
	} {
		afterTheRecordings(t, func(t *testing.T) {
			s := &service{answer: func(w http.ResponseWriter, r *http.Request) {
				body := recorded(t, "prices-vm.json")
				if !r.URL.Query().Has("$skip") {
					body["Items"], body["NextPageLink"] = []any{}, link
				}
				_ = json.NewEncoder(w).Encode(body)
			}}
			if err := wantHourly(t, newBook(t, s, Options{}), linux, want); (err != nil) != (want == "null") {
				t.Errorf("%s: the error is %v", link, err)
			}
			for _, request := range s.asked {
				if pipeline.Origin(request.URL) != "https://prices.test:443" {
					t.Errorf("%s was requested", request.URL)
				}
			}
		})
	}
}

func TestPricesAreKeptForTwelveHoursAcrossProcesses(t *testing.T) {
	afterTheRecordings(t, func(t *testing.T) {
		s, cache := serving(recorded(t, "prices-vm.json")), &memoryCache{data: []byte("damaged")}
		unlisted := model.VMMeter("Standard_X1", "eastus", "Linux", false)
		first := newBook(t, s, Options{Cache: cache})
		_ = wantHourly(t, first, linux, "0.096")
		_ = wantHourly(t, first, unlisted, "null")
		wantRequests(t, s, 2)

		time.Sleep(keepFor - time.Minute)
		second := newBook(t, s, Options{Cache: cache, Discount: 0.25})
		_ = wantHourly(t, second, linux, "0.072")
		_ = wantHourly(t, second, unlisted, "null")
		wantRequests(t, s, 2)

		time.Sleep(time.Minute)
		_ = wantHourly(t, first, linux, "0.096")
		wantRequests(t, s, 3)
		_ = wantHourly(t, newBook(t, s, Options{Cache: cache, Currency: "EUR"}), linux, "null")
		if wantRequests(t, s, 4); s.asked[3].URL.Query().Get("currencyCode") != "'EUR'" {
			t.Errorf("the request was %s", s.asked[3].URL)
		}
	})
}

func TestAServiceThatFailsIsLeftAloneForAWhile(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		says   string
		rest   time.Duration
		shared bool // other processes wait too
	}{
		"hangs": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "did not answer in time", time.Minute, true},
		"throttles": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("x-ms-ratelimit-retailprices-retry-after", "300")
			w.WriteHeader(http.StatusTooManyRequests)
		}, "throttling", 5 * time.Minute, true},
		"redirects":           {http.RedirectHandler("https://other.test", http.StatusFound).ServeHTTP, "status 302", time.Minute, false},
		"is a captive portal": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, "list of prices", time.Minute, false},
		"has no items":        {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }, "list of prices", time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			afterTheRecordings(t, func(t *testing.T) {
				s, cache := &service{answer: c.answer}, &memoryCache{}
				book := newBook(t, s, Options{Cache: cache})
				ctx, cancel := context.WithTimeout(t.Context(), model.DetailWait)
				defer cancel()
				if _, err := book.Fetch(ctx, model.Bill{linux: 1}); err == nil || !strings.Contains(err.Error(), c.says) {
					t.Fatalf("the error is %v", err)
				}
				s.answer = serving(recorded(t, "prices-vm.json")).answer
				time.Sleep(c.rest - time.Second)
				if err := wantHourly(t, book, linux, "null"); err == nil || !strings.Contains(err.Error(), c.says) {
					t.Errorf("the next error is %v", err)
				}
				wantRequests(t, s, 1)
				_ = wantHourly(t, newBook(t, s, Options{Cache: cache}), linux, map[bool]string{true: "null", false: "0.096"}[c.shared])
				time.Sleep(time.Second)
				_ = wantHourly(t, book, linux, "0.096")
			})
		})
	}
}

func TestQueriesNameOnlyWhatIsAskedFor(t *testing.T) {
	s := serving(map[string]any{"Items": []any{}})
	bill := model.Bill{{}: 1, {Kind: model.MeterFree}: 1, model.VMMeter("x' or serviceName eq 'y", "eastus", "Linux", false): 1, model.VMMeter("Standard_D2s_v3", "a'b", "Linux", false): 1}
	for _, size := range []string{"standard_nc24ads_a100_v4", "STANDARD_DS2_V2", "standard_e4-2ds_v5", "standard_dc4as_cc_v5"} {
		bill[model.VMMeter(size, "eastus", "Linux", false)] = 1
	}
	if _, err := newBook(t, s, Options{}).Fetch(t.Context(), bill); err != nil {
		t.Fatal(err)
	}
	wantRequests(t, s, 1)
	filter := s.asked[0].URL.Query().Get("$filter")
	for _, want := range []string{"Standard_NC24ads_A100_v4", "Standard_DS2_v2", "Standard_E4-2ds_v5", "Standard_DC4as_cc_v5", "eastus"} {
		if !strings.Contains(filter, " eq '"+want+"'") || strings.Count(filter, "armSkuName") != 8 {
			t.Errorf("the filter lacks %s, or has more than two spellings of each size: %s", want, filter)
		}
	}
}

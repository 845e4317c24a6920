package config

import (
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/internal/yamlfile"
)

// Prices says how costs are worked out, from Azure's list prices.
type Prices struct {
	// Show costs. With false, nothing is sent to the price service.
	Enabled bool `yaml:"enabled" jsonschema:"default=true"`
	// A Retail Prices URL in place of https://prices.azure.com. It must be https unless it is on loopback.
	// With an azure.endpoint other than the public cloud's, prices are off unless this is set.
	Endpoint string `yaml:"endpoint"`
	// The currency's code, such as EUR. Azure bills in USD, and its other prices are estimates.
	Currency string `yaml:"currency" jsonschema:"default=USD"`
	// What is taken off every list price, such as 15%. A bare number is a percentage too, or a fraction if it is below 1.
	Discount string `yaml:"discount" loose:"true"`
}

const (
	publicPrices          = "https://prices.azure.com"
	publicResourceManager = "https://management.azure.com"
)

// PriceEndpoint is where prices are read, or "" if they are off. The public service is used
// only beside the public Resource Manager, so a config for a simulator or a private cloud never reaches it.
func (c *Config) PriceEndpoint() string {
	switch {
	case !c.Prices.Enabled || c.Azure.Cloud != "" && c.Azure.Cloud != "public":
		return ""
	case c.Prices.Endpoint != "":
		return c.Prices.Endpoint
	case c.Azure.Endpoint == "" || strings.EqualFold(c.Azure.Endpoint, publicResourceManager):
		return publicPrices
	}
	return ""
}

var (
	currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)
	discountForm = regexp.MustCompile(`^(\d{1,2}(\.\d+)?|\.\d+) ?%?$`)
)

// Fraction is the discount, from 0 up to but not including 1.
func (p Prices) Fraction() float64 {
	text, percent := strings.CutSuffix(p.Discount, "%")
	number, _ := strconv.ParseFloat(strings.TrimSpace(text), 64) // it is empty, or has been checked
	if percent || number >= 1 {
		return number / 100
	}
	return number
}

func (c checker) prices(prices *Prices) {
	prices.Currency = strings.ToUpper(c.shaped("prices.currency", prices.Currency, currencyCode, "a currency's code, such as USD or EUR"))
	if prices.Currency == "" {
		prices.Currency = Default().Prices.Currency
	}
	prices.Discount = c.shaped("prices.discount", prices.Discount, discountForm, "a discount; give a percentage below 100, such as 15%")

	prices.Endpoint = strings.TrimSuffix(strings.TrimSpace(prices.Endpoint), "/")
	switch endpoint, err := url.Parse(prices.Endpoint); {
	case prices.Endpoint == "":
	case err != nil || !plainURL(endpoint):
		c.Refuse("prices.endpoint", "this is not a plain URL; write it as https://HOST, with no user, query or fragment")
	case endpoint.Scheme == "http" && !onLoopback(endpoint):
		c.Refuse("prices.endpoint", "%s is not encrypted; use https, or an address on loopback", yamlfile.Quote(prices.Endpoint))
	}
}

func plainURL(link *url.URL) bool {
	return link.Hostname() != "" && (link.Scheme == "http" || link.Scheme == "https") && link.User == nil && link.RawQuery == "" && link.Fragment == ""
}

func onLoopback(link *url.URL) bool {
	return strings.EqualFold(link.Hostname(), "localhost") || net.ParseIP(link.Hostname()).IsLoopback()
}

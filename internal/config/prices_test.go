package config

import (
	"strings"
	"testing"
)

func TestThePublicPriceServiceIsUsedOnlyBesideThePublicCloud(t *testing.T) {
	for text, want := range map[string]string{
		"mouse: true":              publicPrices,
		"prices: {currency: eur}":  publicPrices,
		"prices: {enabled: false}": "",
		"azure: {endpoint: 'https://management.azure.com/'}":                     publicPrices,
		"azure: {endpoint: 'http://127.0.0.1:8080', credential: none}":           "", // as the first release's simulator writes it
		"{azure: {endpoint: 'https://localhost:8080'}, prices: {enabled: true}}": "",
		"azure: {endpoint: 'https://management.usgovcloudapi.net'}":              "",
		"azure: {cloud: usgovernment}":                                           "",
		"{azure: {cloud: China}, prices: {endpoint: 'https://mirror.test'}}":     "",
		"prices: {enabled: false, endpoint: 'https://mirror.test'}":              "",
		"prices: {endpoint: 'http://127.0.0.1:8080/'}":                           "http://127.0.0.1:8080",
	} {
		if got := parse(t, text).PriceEndpoint(); got != want {
			t.Errorf("%s: prices are read from %q, want %q", text, got, want)
		}
	}
}

func TestADiscountIsAPercentageOrAFraction(t *testing.T) {
	for text, want := range map[string]float64{"15%": 0.15, "15": 0.15, "0.15": 0.15, "0.5%": 0.005, "'12.5 %'": 0.125, "0": 0} {
		if got := parse(t, "prices: {discount: "+text+"}").Prices.Fraction(); got != want {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}

func TestBadPriceSettingsAreRefused(t *testing.T) {
	for setting, want := range map[string]string{
		"discount: 100%": "below 100", "discount: -5": "below 100", "discount: .nan": "below 100", "discount: lots": "below 100",
		"currency: euro": "USD or EUR", "currency: \"U'D\"": "USD or EUR", "curency: EUR": "currency",
		"endpoint: 'http://mirror.test'": "use https", "endpoint: mirror.test": "plain URL", "endpoint: 'https://u:p@mirror.test'": "plain URL",
	} {
		if _, err := Parse("config.yaml", []byte("prices: {"+setting+"}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %q", setting, err, want)
		}
	}
}

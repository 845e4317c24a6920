package ui

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestColumnsAndValuesAreInTheUsersWords(t *testing.T) {
	var saved string
	story(t, func(s *setup) {
		s.Save = func(name string, data []byte) (string, error) {
			saved = string(data)
			return name, nil
		}
	}, func(c *console) {
		c.resize(200, 50)
		c.press("4")
		c.sees("CPU REQ", "MEM REQ", "GPU REQ")
		c.press("7")
		c.sees("out of stock")
		c.press("6", "ctrl+w", "/policy=follows", "enter", "ctrl+s", "c")
		c.sees("TARGET IMAGE", "follows latest", "Images [3]")
		if !strings.Contains(saved, ",goal") || !strings.Contains(saved, ",follows,") {
			c.Errorf("the saved file has lost the names of its fields:\n%s", saved)
		}
	})
}

func TestTheHelpSaysPDBAndKeepsMarksForRows(t *testing.T) {
	for line := range strings.Lines(keyReference(t)) {
		cells := strings.Split(line, " | ")
		if help := cells[len(cells)-1]; regexp.MustCompile(`\b(budgets?|offering|goal|follows|abandoned marks)\b`).MatchString(help) {
			t.Errorf("the help has a word of ours: %s", line)
		}
	}
}

func TestTheLegendHasEveryGlyphOfEveryScreen(t *testing.T) {
	var legend string
	story(t, nil, func(c *console) {
		c.resize(200, 50)
		c.press(":legend", "enter")
		c.sees("ø no VM", "↑ out of date", "PodDisruptionBudget")
		_, legend, _ = strings.Cut(c.screen(), "╭")
	})
	const punctuation = "╭›‹"
	for _, stop := range tour {
		story(t, stop.prepare, func(c *console) {
			c.press(stop.keys...)
			for _, r := range c.screen() {
				if r >= utf8.RuneSelf && !strings.ContainsRune(legend+punctuation, r) {
					c.Fatalf("the legend lacks %c of the screen %s", r, stop.name)
				}
			}
		})
	}
}

func TestAnErrorGoesWhenTheNextActionSucceeds(t *testing.T) {
	story(t, withUpgrade, func(c *console) {
		c.press(":bogus", "enter")
		c.sees("There is no command")
		c.press("3")
		c.misses("There is no command")

		c.engine.sendErr = errors.New("the inbox is full")
		c.press("p", "j")
		c.sees("the inbox is full")
		c.engine.sendErr = nil
		c.press("ctrl+w")
		c.misses("the inbox is full")
	})
}

package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var sections = regexp.MustCompile(`(?s)<!-- bench: (\w+) -->\n.*?<!-- bench end -->\n`)

func section(name, text string) string {
	return "<!-- bench: " + name + " -->\n" + text + "<!-- bench end -->\n"
}

// publish replaces each marked section of a page with the report's section of that name.
func publish(path, report string) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	fresh := map[string]string{}
	for _, found := range sections.FindAllStringSubmatch(report, -1) {
		fresh[found[1]] = found[0]
	}
	text := string(old)
	marked := sections.FindAllStringSubmatch(text, -1)
	if len(marked) == 0 {
		return fmt.Errorf("%s has no section between <!-- bench: NAME --> and <!-- bench end -->", path)
	}
	for _, found := range marked {
		if fresh[found[1]] == "" {
			return fmt.Errorf("%s has a section %q, which the run does not give", path, found[1])
		}
		text = strings.Replace(text, found[0], fresh[found[1]], 1)
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func table(header []string, rows [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(header) + "|---" + strings.Repeat("|--:", len(header)-1) + "|\n"
	for _, row := range rows {
		text += line(row)
	}
	return text + "\n"
}

// note is a paragraph below a table. It quotes an error as code, on one line.
func note(what string, err error) string {
	return fmt.Sprintf("%s: `%s`\n\n", what, strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), "`", "'")), " "))
}

func milliseconds(d time.Duration) string {
	if d < 20*time.Millisecond {
		return fmt.Sprintf("%.1f", d.Seconds()*1000)
	}
	return grouped(int(d.Round(time.Millisecond).Milliseconds()))
}

// grouped writes a number with a comma between thousands.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func ratio(ours, base time.Duration) string {
	if 2*ours < base {
		return fmt.Sprintf("%.1f× faster", base.Seconds()/ours.Seconds())
	}
	return fmt.Sprintf("%.2f×", ours.Seconds()/base.Seconds())
}

package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oriel-stream/oriel/internal/testing/logtest"
)

const (
	backwards = "t\n30\n20\n10\n"
	bySecond  = "run - --time t --time-format s --format csv "
)

func TestALateRowStopsARunThatAllowsNone(t *testing.T) {
	oriel(t, backwards, bySecond+"--length 10s -q").
		expect(t, exitFailed, "line 3 (1970-01-01T00:00:20Z) is late, because line 2 (1970-01-01T00:00:30Z) came before it", "--max-lag all", "10s for this one")
	oriel(t, "t\n30\n25\n", bySecond+"--length 20s --slide 10s -q").expect(t, exitFailed, "1 row came too late for some", "--max-lag")
	inScratch(t, "")
	oriel(t, "t\n30\n25\n", bySecond+"--length 20s --slide 10s --state state").expect(t, exitFailed, "too late for some", "give --state another directory")
}

func TestAnyOrderOnStandardInput(t *testing.T) {
	const want = ",10,20,1 ,20,30,1 ,30,40,1"
	if got := oriel(t, backwards, bySecond+"--length 10s --max-lag all").expect(t, exitDone); brief(got.out) != want {
		t.Errorf("got %s", got.out)
	}
	inScratch(t, "read by a script\n"+backwards)
	file, err := os.Open("in.csv")
	check(t, err)
	defer file.Close()
	_, err = file.Seek(int64(len("read by a script\n")), io.SeekStart)
	check(t, err)
	var out, complaints strings.Builder
	status := execute(t.Context(), strings.Fields(bySecond+"--length 10s"), console{file, &out, &complaints})
	if status != exitDone || brief(out.String()) != want || strings.Contains(complaints.String(), "skipped") {
		t.Errorf("from a redirected file, got %s%s", &out, &complaints)
	}
}

func TestQuietDoesNotHideLostRows(t *testing.T) {
	inScratch(t, "")
	oriel(t, backwards, bySecond+"--length 10s -q --max-lag 0").expect(t, exitDone, "line 3 ", "2 late")
	if got := oriel(t, backwards, bySecond+"--length 10s -q --late-output late.csv").expect(t, exitDone); got.err != "" {
		t.Errorf("with the rows kept, it said %s", got.err)
	}
	expectFile(t, "late.csv", "t\n20\n10\n")
}

func TestARowFromTheFuture(t *testing.T) {
	const input, job = "t\n2250-01-01\n2020-01-01\n2020-01-02\n", "run - --time t --length 1h "
	if rows := oriel(t, input, job).expect(t, exitDone, " 0 late").rows(t); len(rows) != 3 {
		t.Errorf("got %v", rows)
	}
	oriel(t, input, job+"--trust-future").expect(t, exitFailed, "because line 2")
	inScratch(t, "")
	oriel(t, input, job+"--max-future 1h --bad-output bad.csv").expect(t, exitDone, "0 late, 0 partly late, 1 bad; 2 results")
	expectFile(t, "bad.csv", "t\n2250-01-01\n")
}

func TestARowThatLeaps(t *testing.T) {
	const input, job = "t\n1\n\n2\n90000\n3\n15\n27\n", bySecond + "--length 10s --max-lag 5s "
	oriel(t, input, job).expect(t, exitDone, " 3 late", "line 5 (1970-01-02T01:00:00Z) made 3 rows late", "--max-leap")
	oriel(t, input, job+"--max-leap 1h").expect(t, exitDone, " 0 late", "4 results")
}

func TestAnOmittedRowNeedsNoTime(t *testing.T) {
	oriel(t, "t,k\n,ping\n1700000000,a\n1700000020,a\n", bySecond+"--length 10s --where k=a --max-leap 1h").
		expect(t, exitDone, "3 rows read, 0 late, 0 partly late, 0 bad, 1 left out; 2 results")
}

func TestLiveInputIsReportedOnAsItComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, pipe := io.Pipe()
		complaints, status := new(logtest.Log), make(chan int)
		go func() {
			status <- execute(t.Context(), strings.Fields(bySecond+"--length 10s --max-lag 1s --key usr"), console{in, io.Discard, complaints})
		}()
		for _, step := range []struct {
			second int
			want   string
		}{{50, `line 1: no field "usr" so far; the fields are "t", "user"`}, {5, "line 2 (1970-01-01T00:00:05Z) is late"}, {6, "2 late and 0 partly late, of 3 rows so far"}} {
			_, err := fmt.Fprintf(pipe, `{"t":%d,"user":"a"}`+"\n", step.second)
			check(t, err)
			time.Sleep(2 * time.Second)
			if !complaints.Has(step.want) {
				t.Errorf("after the row at %d, it has not said %s", step.second, step.want)
			}
		}
		check(t, pipe.Close())
		if <-status != exitFailed {
			t.Error("a key that no row had is no failure")
		}
	})
}

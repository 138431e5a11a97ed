package usage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

// A figure and a time for each of 150,000 pods are 300,000 series of under 200 bytes.
const (
	maxReplyBytes  = 96 << 20
	maxReplySeries = 500_000
)

type replySeries struct {
	Labels seriesLabels `json:"metric"`
	Point  seriesPoint  `json:"value"`
}

type seriesLabels struct {
	Node      string `json:"node"`
	Instance  string `json:"instance"`
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Plimsoll  string `json:"plimsoll"`
}

type seriesPoint struct {
	queriedAtSeconds float64
	value            float64 // NaN if there is none
}

// UnmarshalJSON reads [1700000000.123, "42"].
func (p *seriesPoint) UnmarshalJSON(text []byte) error {
	at, value, _ := bytes.Cut(text, []byte(","))
	p.queriedAtSeconds, p.value = floatOrNaN(at), floatOrNaN(value)
	return nil
}

func floatOrNaN(text []byte) float64 {
	number, err := strconv.ParseFloat(string(bytes.Trim(text, "[]\" \t\r\n")), 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

// readSeries reads the reply to an instant query.
func readSeries(body io.Reader) ([]replySeries, error) {
	text, err := io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the reply: %w", err)
	}
	if len(text) > maxReplyBytes {
		return nil, fmt.Errorf("the reply is over %d MiB; aggregate the query", maxReplyBytes>>20)
	}
	var reply struct {
		Status string `json:"status"`
		Data   struct {
			ResultType string          `json:"resultType"`
			Result     json.RawMessage `json:"result"`
		} `json:"data"`
	}
	if err := json.Unmarshal(text, &reply); err != nil || reply.Status != "success" {
		return nil, fmt.Errorf("the reply is not a result from Prometheus: %.100q", text)
	}
	if reply.Data.ResultType != "vector" {
		return nil, fmt.Errorf("the result is a %.20q, not an instant vector", reply.Data.ResultType)
	}
	return decodeVector(reply.Data.Result)
}

// decodeVector goes series by series, since a short reply can still decode into a long list.
func decodeVector(result []byte) ([]replySeries, error) {
	decoder := json.NewDecoder(bytes.NewReader(result))
	if token, err := decoder.Token(); err != nil || token != json.Delim('[') {
		return nil, errors.New("the result is not a list of series")
	}
	var vector []replySeries
	for decoder.More() {
		if len(vector) == maxReplySeries {
			return nil, fmt.Errorf("the reply has over %d series; aggregate the query", maxReplySeries)
		}
		series := replySeries{Point: seriesPoint{value: math.NaN()}} // a histogram has no value
		if err := decoder.Decode(&series); err != nil {
			return nil, fmt.Errorf("reading series %d: %w", len(vector)+1, err)
		}
		vector = append(vector, series)
	}
	return vector, nil
}

// readComplaint returns the reason in a refusal, whether Prometheus or a proxy wrote it.
func readComplaint(body io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(body, 64<<10))
	var reply struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(text, &reply) == nil && reply.Error != "" {
		return reply.Error
	}
	return string(bytes.TrimSpace(text))
}

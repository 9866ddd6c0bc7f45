package bot_test

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/slipway-bot/slipway/bot"
	"github.com/slipway-bot/slipway/render"
)

// The main function of a program that serves until it is told to stop.
func ExampleRun() {
	render.Worker()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := bot.Run(ctx, "server.yaml")
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

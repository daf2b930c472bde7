from forecastverify.cli import main

main(prog_name="forecastverify")

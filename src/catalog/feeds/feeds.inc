// One line a feed.
ADVISOR_FEED(aws_on_demand)
ADVISOR_FEED(aws_spot)
ADVISOR_FEED(aws_interruptions)
ADVISOR_FEED(azure_retail)
ADVISOR_FEED(gcp_pricing)
ADVISOR_FEED(skypilot)

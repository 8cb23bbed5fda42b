//! Prices an order given as JSON. The benchmark's structured input: serde rejects most blind
//! edits before any of this code runs, and gives the search no feedback.

use serde::Deserialize;

#[derive(Deserialize)]
struct Order {
    customer: Customer,
    items: Vec<Item>,
    coupon: Option<String>,
    shipping: Option<Shipping>,
    note: Option<String>,
}

#[derive(Deserialize)]
struct Customer {
    country: String,
    tier: Tier,
    vat_id: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Tier {
    Guest,
    Member,
    Wholesale,
}

#[derive(Deserialize)]
struct Item {
    kind: Kind,
    cents: u32,
    count: u32,
    #[serde(default)]
    gift: bool,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Book,
    Food,
    Tool,
    Download,
    GiftCard,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shipping {
    Post,
    Express,
    Pickup,
}

pub fn invoice(json: &str) -> Result<String, String> {
    let order: Order = serde_json::from_str(json).map_err(|error| error.to_string())?;
    if order.items.is_empty() {
        return Err("an order needs an item".to_owned());
    }
    let mut out = String::new();
    let mut total = 0;
    for item in &order.items {
        let net = net(item, &order.customer)?;
        let tax = net * tax_rate(item, &order.customer)? / 100;
        out += &format!("{} x {}: {net} + {tax}\n", item.count, item.cents);
        if item.gift {
            out += if item.kind == Kind::Download { "sent by mail\n" } else { "wrapped\n" };
        }
        total += net + tax;
    }
    if let Some(coupon) = &order.coupon {
        let discount = discount(coupon, total, &order)?;
        out += &format!("coupon: -{discount}\n");
        total -= discount;
    }
    total += shipping(&order, total)?;
    match order.note.as_deref() {
        Some("") => return Err("an empty note".to_owned()),
        Some(note) if note.len() > 40 => out += "note: see the attachment\n",
        Some(note) => out += &format!("note: {note}\n"),
        None => {}
    }
    if total >= 1_000_000 {
        out += "needs approval\n";
    }
    Ok(format!("{out}total: {total}\n"))
}

fn net(item: &Item, customer: &Customer) -> Result<u64, String> {
    let full = u64::from(item.cents) * u64::from(item.count);
    match item.count {
        0 => Err("a count of zero".to_owned()),
        10_000.. => Err("too many".to_owned()),
        _ if item.kind == Kind::GiftCard && item.cents % 500 != 0 => Err("a card is a multiple of 5.00".to_owned()),
        100.. if customer.tier == Tier::Wholesale => Ok(full * 80 / 100),
        10.. => Ok(full * 95 / 100),
        _ => Ok(full),
    }
}

fn tax_rate(item: &Item, customer: &Customer) -> Result<u64, String> {
    if let Some(id) = &customer.vat_id {
        return if id.starts_with(&customer.country) { Ok(0) } else { Err(format!("{id} is of another country")) };
    }
    Ok(match (customer.country.as_str(), &item.kind) {
        (_, Kind::GiftCard) => 0,
        ("DE", Kind::Book | Kind::Food) => 7,
        ("DE", _) => 19,
        ("GB", Kind::Book) => 0,
        ("GB" | "FR", _) => 20,
        ("JP", Kind::Food) => 8,
        ("JP", _) => 10,
        (other, _) => return Err(format!("no sales to {other}")),
    })
}

fn discount(coupon: &str, total: u64, order: &Order) -> Result<u64, String> {
    if let Some(percent) = coupon.strip_prefix("SAVE") {
        let percent: u64 = percent.parse().map_err(|_| "a coupon with no number")?;
        return if percent > 50 { Err("at most half".to_owned()) } else { Ok(total * percent / 100) };
    }
    match coupon {
        "WELCOME" if order.customer.tier == Tier::Guest => Ok(total.min(500)),
        "WELCOME" => Err("only for a first order".to_owned()),
        "TRIO" if order.items.len() >= 3 => Ok(total / 10),
        _ => Err(format!("unknown coupon {coupon}")),
    }
}

fn shipping(order: &Order, total: u64) -> Result<u64, String> {
    if order.items.iter().all(|item| item.kind == Kind::Download) {
        return Ok(0);
    }
    match order.shipping {
        None | Some(Shipping::Post) if total >= 5000 => Ok(0),
        None | Some(Shipping::Post) => Ok(490),
        Some(Shipping::Express) if order.customer.tier == Tier::Member => Ok(590),
        Some(Shipping::Express) => Ok(1290),
        Some(Shipping::Pickup) if order.customer.country == "DE" => Ok(0),
        Some(Shipping::Pickup) => Err("there is no shop there".to_owned()),
    }
}

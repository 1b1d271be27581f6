//! IP networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use bigdecimal::ToPrimitive;
use ipnet::IpNet;

use super::signature::Param::{Num, Text};
use super::signature::{Call, Function, function, string, string_list};
use crate::config::lang::{EvalError, Evaluated, Val, arithmetic};

pub const FUNCTIONS: &[Function] = &[
    function("cidrcontains", &[Text, Text], cidrcontains),
    function("cidrhost", &[Text, Num], cidrhost),
    function("cidrnetmask", &[Text], cidrnetmask),
    function("cidrsubnet", &[Text, Num, Num], cidrsubnet),
    function("cidrsubnets", &[Text], cidrsubnets).variadic(Num),
];

/// Terraform reads leading zeros as decimal, where the standard library refuses them.
fn address(text: &str) -> Option<IpAddr> {
    let parts = text.split_inclusive(['.', ':']);
    let unpadded: String = parts.map(without_leading_zeros).collect();
    unpadded.parse().ok()
}

/// `part` is one field of an address, with the separator after it. Its last digit stays.
fn without_leading_zeros(part: &str) -> &str {
    let field = part.trim_end_matches(['.', ':']);
    let zeros = field.len() - field.trim_start_matches('0').len();
    let last_digit = field.len().saturating_sub(1);
    &part[zeros.min(last_digit)..]
}

/// Go treats such an address as IPv4 in some steps and as IPv6 in others.
fn unmapped(address: IpAddr) -> Evaluated<IpAddr> {
    if address.to_canonical() == address {
        Ok(address)
    } else {
        Err(EvalError::refusal("the address is IPv4 within IPv6"))
    }
}

fn network(text: &str) -> Evaluated<IpNet> {
    let network = parse_cidr(text).ok_or("the string is not a network in CIDR notation")?;
    unmapped(network.addr())?;
    Ok(network)
}

fn parse_cidr(text: &str) -> Option<IpNet> {
    let (start, length) = text.split_once('/')?;
    if length.starts_with('+') {
        return None;
    }

    let network = IpNet::new(address(start)?, length.parse().ok()?).ok()?;
    Some(network.trunc())
}

/// The greatest number that has `bits` bits.
fn all_ones(bits: u8) -> u128 {
    u128::MAX.checked_shr(128 - u32::from(bits)).unwrap_or(0)
}

fn host_bits(network: IpNet) -> u8 {
    network.max_prefix_len() - network.prefix_len()
}

/// The address at `offset`, which must fit in the host bits.
fn host(network: IpNet, offset: u128) -> Evaluated<IpAddr> {
    unmapped(match network.addr() {
        IpAddr::V4(start) => Ipv4Addr::from_bits(start.to_bits() | offset as u32).into(),
        IpAddr::V6(start) => Ipv6Addr::from_bits(start.to_bits() | offset).into(),
    })
}

/// Whether a whole number is negative, and its size.
fn whole(call: &Call, index: usize) -> Evaluated<(bool, u128)> {
    let number = arithmetic::exact(&call.number(index)?);
    if number.is_integer()
        && let Some(size) = number.abs().with_scale(0).to_u128()
    {
        return Ok((number < 0, size));
    }

    let position = index + 1;
    Err(format!("argument {position} must be a whole number within the network").into())
}

fn cidrcontains(call: &Call) -> Evaluated<Val> {
    let outer = network(call.text(0))?;
    let inner = match address(call.text(1)) {
        Some(address) => IpNet::from(unmapped(address)?),
        None => network(call.text(1))?,
    };

    if outer.max_prefix_len() != inner.max_prefix_len() {
        return Err("one is IPv4 and the other IPv6".into());
    }

    Ok(outer.contains(&inner).into())
}

fn cidrhost(call: &Call) -> Evaluated<Val> {
    let network = network(call.text(0))?;
    let (from_end, count) = whole(call, 1)?;
    let last = all_ones(host_bits(network));
    let offset = if from_end {
        last.checked_sub(count - 1)
    } else {
        Some(count).filter(|count| *count <= last)
    };

    let offset = offset.ok_or("the network has no host of this number")?;
    string(host(network, offset)?.to_string())
}

fn cidrnetmask(call: &Call) -> Evaluated<Val> {
    let IpNet::V4(network) = network(call.text(0))? else {
        return Err("an IPv6 network has no netmask".into());
    };

    string(network.netmask().to_string())
}

/// The host bits that are left when the prefix grows by `added`.
fn bits_left(network: IpNet, added: i64) -> Evaluated<u8> {
    let left = u8::try_from(added)
        .ok()
        .and_then(|added| host_bits(network).checked_sub(added));

    left.ok_or_else(|| "the prefix would be longer than an address".into())
}

fn subnet(network: IpNet, offset: u128, left: u8) -> Evaluated<String> {
    let start = host(network, offset)?;
    let prefix_length = network.max_prefix_len() - left;
    Ok(format!("{start}/{prefix_length}"))
}

fn cidrsubnet(call: &Call) -> Evaluated<Val> {
    let network = network(call.text(0))?;
    let added = call.int(1)?;
    let (negative, index) = whole(call, 2)?;
    if added < 0 || negative {
        return Ok(Val::unknown(
            "cidrsubnet() was given a negative number, for which its result is not defined",
        ));
    }

    let left = bits_left(network, added)?;
    if index > all_ones(host_bits(network) - left) {
        return Err("the network has no subnet of this number".into());
    }

    let offset = index.checked_shl(left.into()).unwrap_or(0);
    string(subnet(network, offset, left)?)
}

fn cidrsubnets(call: &Call) -> Evaluated<Val> {
    let network = network(call.text(0))?;
    let mut free = Some(0u128);
    let mut subnets = Vec::new();
    for index in 1..call.args.len() {
        let added = call.int(index)?;
        if !(1..=32).contains(&added) {
            return Err("a prefix must grow by 1 to 32 bits".into());
        }

        let left = bits_left(network, added)?;
        let start = free.and_then(|free| free.checked_next_multiple_of(1 << left));

        // Terraform mistakes a subnet at address zero for an overflow.
        let fits = |start: &u128| {
            *start <= all_ones(host_bits(network)) && !network.addr().is_unspecified()
        };

        let start = start
            .filter(fits)
            .ok_or("the network has no room for all the subnets")?;

        subnets.push(subnet(network, start, left)?);
        free = start.checked_add(1 << left);
    }

    Ok(string_list(subnets))
}
